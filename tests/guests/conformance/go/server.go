// The cases that need a server.

package main

import (
	"encoding/json"
	"errors"

	"hibernal"
)

const secret = "conformance"

func serverParent(workflow string) object {
	id := hibernal.RunID()
	must(0, hibernal.SetLabel("scratch", "soon gone"))
	must(0, hibernal.RemoveLabel("scratch"))
	return object{
		"run":       identity(),
		"children":  useChildren(workflow, id),
		"events":    useEvents(id),
		"variables": useVariables("count:" + id),
		"secret":    len(must(hibernal.Secret(secret))),
		"mail":      useMail(id),
		"receipt":   useReceipts("provider-" + id),
		"links":     useLinks(),
	}
}

func serverChild() object {
	first := hibernal.Signal("ask").Keep()
	must(0, first.Reply(object{"echo": data[any](first)}))
	second := hibernal.Signal("ask").Keep()
	defer second.Close()
	must(second.Wait())
	must(0, second.Refuse("once is enough"))
	return identity()
}

func cancelled() error {
	must(0, hibernal.SetStatus("waiting"))
	_, err := hibernal.Signal("never").Wait()
	if errors.Is(err, hibernal.ErrCancelled) {
		return hibernal.SetStatus("cleaned up")
	}
	return err
}

func orNull(text string, ok bool) any {
	if !ok {
		return nil
	}
	return text
}

func identity() object {
	return object{
		"attempt": hibernal.Attempt(),
		"key":     orNull(hibernal.BusinessKey()),
		"parent":  orNull(hibernal.ParentID()),
	}
}

func data[T any](condition *hibernal.Condition) (value T) {
	must(0, json.Unmarshal(must(condition.Wait()).Data, &value))
	return value
}

func useChildren(workflow, id string) object {
	keyed := &hibernal.ChildOptions{Key: "child-" + id}
	child := must(hibernal.StartChild(workflow, object{"case": "server-child"}, keyed))
	reply := data[any](must(hibernal.SendSignal(child, "ask", 21)))
	refusal := errorCode(must(hibernal.SendSignal(child, "ask", 22)))
	seen := data[object](hibernal.Child(child))
	failing := must(hibernal.StartChild(workflow, object{"case": "unknown"}, nil))
	grouped := &hibernal.ChildOptions{Group: "pair", Detached: true}
	for _, count := range []int{1, 2} {
		must(hibernal.StartChild(workflow, object{"case": "parks", "count": count, "pause": "10ms"}, grouped))
	}
	pair := data[[]object](hibernal.ChildGroup("pair"))
	return object{
		"reply":   reply,
		"refusal": refusal,
		"knows":   seen["key"] == keyed.Key && seen["parent"] == id,
		"failed":  errorCode(hibernal.Child(failing)),
		"group":   []any{pair[0]["result"], pair[1]["result"]},
	}
}

func useEvents(id string) object {
	must(hibernal.Publish("paid", id, object{"amount": 5}))
	must(hibernal.Publish("paid", id, object{"amount": 20.5}))
	report := data[object](must(hibernal.Publish("paid", id, object{"amount": 50})))
	must(hibernal.Publish("ping-"+id, "", object{"n": 1}))
	large := &hibernal.EventOptions{
		Key:    id,
		Fields: map[string]string{"amount": "integer"},
		Filter: "event.amount > 10",
	}
	return object{
		"reported": report != nil,
		"paid":     data[any](hibernal.Event("paid", large)),
		"ping":     data[any](hibernal.Event("ping-"+id, nil)),
	}
}

func useVariables(name string) object {
	get := func() *hibernal.Versioned[int] { return must(hibernal.GetVariable[int](name)) }
	swap := func(expected *uint64, value int) bool {
		return must(hibernal.CompareAndSetVariable(name, expected, value))
	}
	newValue := func(change *hibernal.Condition) int { return data[hibernal.Versioned[int]](change).Value }
	unset := get() == nil
	created := []bool{swap(nil, 1), swap(nil, 9)}
	first := get().Version
	next := hibernal.Variable(name, nil)
	second := must(hibernal.SetVariable(name, 2))
	return object{
		"unset":   unset,
		"created": created,
		"changed": []int{newValue(next), newValue(hibernal.Variable(name, &first))},
		"swapped": []bool{swap(&first, 9), swap(&second, 3)},
		"value":   get().Value,
	}
}

func useMail(id string) bool {
	sent := must(hibernal.SendMail(hibernal.Mail{
		Subject: "Conformance " + id,
		Sender:  "sender@example.com",
		To:      []string{"to@example.com"},
		Cc:      []string{"cc@example.com"},
		Bcc:     []string{"bcc@example.com"},
		ReplyTo: "replies@example.com",
		Text:    "plain words",
		HTML:    "<p>rich words</p>",
		Attachments: []hibernal.Attachment{
			{FileName: "bytes.bin", MediaType: "application/octet-stream", Content: []byte{0, 1, 255}},
		},
	}))
	must(sent.Accepted.Wait())
	return sent.ID != ""
}

func useReceipts(messageID string) []any {
	must(0, hibernal.TrackMessage(messageID))
	must(hibernal.ReportReceipt(messageID, "opened", nil))
	must(must(hibernal.ReportReceipt(messageID, "delivered", object{"code": 250})).Wait())
	receipt := data[object](hibernal.Receipt(messageID, "bounced", "delivered"))
	return []any{receipt["type"], receipt["data"]}
}

func mintLinks() {
	callbacks := map[string]*hibernal.CallbackOptions{
		"plain": nil,
		"hook": {
			Reusable:  true,
			Method:    "PUT",
			BasicAuth: &hibernal.BasicAuth{User: "ada", Secret: secret},
			Respond:   &hibernal.Response{Status: 202, Headers: map[string]string{"x-hook": "taken"}, Body: "thanks"},
		},
		"ask":    {HeaderAuth: &hibernal.HeaderAuth{Header: "x-key", Secret: secret}, RespondFromRun: true},
		"signed": {Signed: secret},
	}
	for name, options := range callbacks {
		must(0, hibernal.SetLabel(name, must(hibernal.CallbackLink(name, options))))
	}
	approval := hibernal.Page{Title: "Ship it?", Description: "Order 7"}
	must(0, hibernal.SetLabel("approval", must(hibernal.ApprovalLink("approval", "ada", approval))))
	form := hibernal.Page{Title: "Details", Fields: []hibernal.Field{
		{Name: "age", Label: "Age", Kind: "integer", Required: true},
		{Name: "size", Label: "Size", Choices: []string{"small", "large"}},
	}}
	must(0, hibernal.SetLabel("form", must(hibernal.FormLink("form", form))))
	must(0, hibernal.SetStatus("links"))
}

func useLinks() object {
	mintLinks()
	var bodies []any
	for _, name := range []string{"plain", "hook", "hook", "signed"} {
		bodies = append(bodies, data[object](hibernal.Link(name))["body"])
	}
	asked := hibernal.Link("ask").Keep()
	must(0, asked.Reply(object{"echo": data[object](asked)["body"]}))
	return object{
		"bodies":   bodies,
		"approval": data[any](hibernal.Link("approval")),
		"form":     data[any](hibernal.Link("form")),
	}
}
