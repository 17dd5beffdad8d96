package hibernal

import (
	"cmp"
	"maps"
	"slices"

	"hibernal/internal/abi"
)

// CallbackOptions are for [CallbackLink].
type CallbackOptions struct {
	// Reusable resumes successive waits in order. A link is single-use otherwise.
	Reusable bool
	// Method is "POST" unless given. With "GET", opening the link is enough.
	Method     string
	BasicAuth  *BasicAuth
	HeaderAuth *HeaderAuth
	// Signed names the secret with which callers sign, as Standard Webhooks does.
	Signed  string
	Respond *Response
	// RespondFromRun makes the caller wait for Condition.Reply, which is then the body.
	RespondFromRun bool
}

// BasicAuth is a user, and the name of the secret that is their password.
type BasicAuth struct{ User, Secret string }

// HeaderAuth is a header, and the name of the secret that it must hold.
type HeaderAuth struct{ Header, Secret string }

// A Response is what a callback's caller gets.
type Response struct {
	// Status is 200 unless given.
	Status  uint16
	Headers map[string]string
	Body    string
}

func (r *Response) setOn(options handle) {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(r.Headers)) {
		pairs = append(pairs, name, r.Headers[name])
	}
	abi.LendTexts(pairs, func(first *uint32) {
		hostRespond(options, uint32(cmp.Or(r.Status, 200)), first, uint32(len(r.Headers)), r.Body)
	})
}

// CallbackLink mints a URL for [Link], whose data is {"method", "query", "headers", "body"}.
// The options may be nil.
func CallbackLink(name string, options *CallbackOptions) (string, error) {
	given, set := orZero(options), hostCallbackOptions()
	defer hostCallbackOptionsDrop(set)
	if given.Reusable {
		hostReusable(set)
	}
	setText(hostMethod, set, given.Method)
	if auth := given.BasicAuth; auth != nil {
		hostBasicAuth(set, auth.User, auth.Secret)
	}
	if auth := given.HeaderAuth; auth != nil {
		hostHeaderAuth(set, auth.Header, auth.Secret)
	}
	setText(hostSigned, set, given.Signed)
	if given.Respond != nil {
		given.Respond.setOn(set)
	}
	if given.RespondFromRun {
		hostRespondFromRun(set)
	}
	return textResult(func(area abi.Area) { hostCallback(name, true, set, area) })
}

// A Page is what a person sees at an approval's or a form's URL.
type Page struct {
	Title, Description string
	// Fields are for a form.
	Fields []Field
}

// A Field is one question on a form.
type Field struct {
	Name, Label string
	// Kind is "text" unless it is "long-text", "email", "number", "integer", "boolean" or "date".
	Kind string
	// Choices, in place of Kind, are the values that it may have.
	Choices  []string
	Required bool
}

func (p Page) mint(call func(handle, abi.Area)) (string, error) {
	page := hostPage(p.Title)
	defer hostPageDrop(page)
	setText(hostDescription, page, p.Description)
	for _, field := range p.Fields {
		if field.Choices == nil {
			hostField(page, field.Name, field.Label, cmp.Or(field.Kind, "text"), field.Required)
			continue
		}
		abi.LendTexts(field.Choices, func(first *uint32) {
			hostChoice(page, field.Name, field.Label, first, uint32(len(field.Choices)), field.Required)
		})
	}
	return textResult(func(area abi.Area) { call(page, area) })
}

// ApprovalLink mints a URL for [Link], whose data is {"approved", "comment", "approver"}.
// Mint one for each approver, or one with an empty approver.
func ApprovalLink(name, approver string, page Page) (string, error) {
	return page.mint(func(page handle, area abi.Area) { hostApproval(name, approver != "", approver, page, area) })
}

// FormLink mints a URL for [Link], whose data has the form's fields.
func FormLink(name string, page Page) (string, error) {
	return page.mint(func(page handle, area abi.Area) { hostForm(name, page, area) })
}
