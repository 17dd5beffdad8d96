package hibernal

import "hibernal/internal/abi"

//go:wasmimport hibernal:workflow/types@0.1.0 [method]condition.reply
func hostReply(condition handle, answer string, area abi.Area)

//go:wasmimport hibernal:workflow/types@0.1.0 [method]condition.refuse
func hostRefuse(condition handle, reason string, area abi.Area)

//go:wasmimport hibernal:workflow/await@0.1.0 [constructor]event-options
func hostEventOptions() handle

//go:wasmimport hibernal:workflow/await@0.1.0 [resource-drop]event-options
func hostEventOptionsDrop(options handle)

//go:wasmimport hibernal:workflow/await@0.1.0 [method]event-options.key
func hostEventKey(options handle, key string)

//go:wasmimport hibernal:workflow/await@0.1.0 [method]event-options.field
func hostEventField(options handle, name, kind string)

//go:wasmimport hibernal:workflow/await@0.1.0 [method]event-options.filter
func hostEventFilter(options handle, expression string)

//go:wasmimport hibernal:workflow/await@0.1.0 event
func hostEvent(name string, hasOptions bool, options handle, area abi.Area)

//go:wasmimport hibernal:workflow/await@0.1.0 receipt
func hostReceipt(messageID string, types *uint32, count uint32, area abi.Area)

//go:wasmimport hibernal:workflow/await@0.1.0 link
func hostLink(name string, area abi.Area)

//go:wasmimport hibernal:workflow/await@0.1.0 child
func hostChild(id string, area abi.Area)

//go:wasmimport hibernal:workflow/await@0.1.0 children
func hostChildren(group string, area abi.Area)

//go:wasmimport hibernal:workflow/await@0.1.0 variable
func hostVariable(name string, hasVersion bool, version uint64, area abi.Area)

//go:wasmimport hibernal:workflow/run@0.1.0 attempt
func hostAttempt() uint32

//go:wasmimport hibernal:workflow/run@0.1.0 business-key
func hostBusinessKey(area abi.Area)

//go:wasmimport hibernal:workflow/run@0.1.0 parent-id
func hostParentID(area abi.Area)

//go:wasmimport hibernal:workflow/run@0.1.0 set-status
func hostSetStatus(status string, area abi.Area)

//go:wasmimport hibernal:workflow/run@0.1.0 set-label
func hostSetLabel(name string, hasValue bool, value string, area abi.Area)

//go:wasmimport hibernal:workflow/links@0.1.0 [constructor]callback-options
func hostCallbackOptions() handle

//go:wasmimport hibernal:workflow/links@0.1.0 [resource-drop]callback-options
func hostCallbackOptionsDrop(options handle)

//go:wasmimport hibernal:workflow/links@0.1.0 [method]callback-options.reusable
func hostReusable(options handle)

//go:wasmimport hibernal:workflow/links@0.1.0 [method]callback-options.method
func hostMethod(options handle, method string)

//go:wasmimport hibernal:workflow/links@0.1.0 [method]callback-options.basic-auth
func hostBasicAuth(options handle, user, secret string)

//go:wasmimport hibernal:workflow/links@0.1.0 [method]callback-options.header-auth
func hostHeaderAuth(options handle, header, secret string)

//go:wasmimport hibernal:workflow/links@0.1.0 [method]callback-options.signed
func hostSigned(options handle, secret string)

//go:wasmimport hibernal:workflow/links@0.1.0 [method]callback-options.respond
func hostRespond(options handle, status uint32, headers *uint32, count uint32, body string)

//go:wasmimport hibernal:workflow/links@0.1.0 [method]callback-options.respond-from-run
func hostRespondFromRun(options handle)

//go:wasmimport hibernal:workflow/links@0.1.0 [constructor]page
func hostPage(title string) handle

//go:wasmimport hibernal:workflow/links@0.1.0 [resource-drop]page
func hostPageDrop(page handle)

//go:wasmimport hibernal:workflow/links@0.1.0 [method]page.description
func hostDescription(page handle, text string)

//go:wasmimport hibernal:workflow/links@0.1.0 [method]page.field
func hostField(page handle, name, label, kind string, required bool)

//go:wasmimport hibernal:workflow/links@0.1.0 [method]page.choice
func hostChoice(page handle, name, label string, choices *uint32, count uint32, required bool)

//go:wasmimport hibernal:workflow/links@0.1.0 callback
func hostCallback(name string, hasOptions bool, options handle, area abi.Area)

//go:wasmimport hibernal:workflow/links@0.1.0 approval
func hostApproval(name string, hasApprover bool, approver string, page handle, area abi.Area)

//go:wasmimport hibernal:workflow/links@0.1.0 form
func hostForm(name string, page handle, area abi.Area)

//go:wasmimport hibernal:workflow/children@0.1.0 [constructor]options
func hostChildOptions() handle

//go:wasmimport hibernal:workflow/children@0.1.0 [resource-drop]options
func hostChildOptionsDrop(options handle)

//go:wasmimport hibernal:workflow/children@0.1.0 [method]options.key
func hostChildKey(options handle, key string)

//go:wasmimport hibernal:workflow/children@0.1.0 [method]options.group
func hostChildGroup(options handle, name string)

//go:wasmimport hibernal:workflow/children@0.1.0 [method]options.detached
func hostDetached(options handle)

//go:wasmimport hibernal:workflow/children@0.1.0 start
func hostStart(workflow, input string, hasOptions bool, options handle, area abi.Area)

//go:wasmimport hibernal:workflow/events@0.1.0 publish
func hostPublish(name string, hasKey bool, key, data string, area abi.Area)

//go:wasmimport hibernal:workflow/events@0.1.0 signal
func hostSendSignal(run, name, payload string, area abi.Area)

//go:wasmimport hibernal:workflow/events@0.1.0 receipt
func hostReportReceipt(messageID, kind, data string, area abi.Area)

//go:wasmimport hibernal:workflow/variables@0.1.0 get
func hostGetVariable(name string, area abi.Area)

//go:wasmimport hibernal:workflow/variables@0.1.0 set
func hostSetVariable(name, value string, area abi.Area)

//go:wasmimport hibernal:workflow/variables@0.1.0 compare-and-set
func hostCompareAndSet(name string, hasExpected bool, expected uint64, value string, area abi.Area)

//go:wasmimport hibernal:workflow/secrets@0.1.0 get
func hostSecret(name string, area abi.Area)

//go:wasmimport hibernal:workflow/secrets@0.1.0 reference
func hostSecretReference(name string, area abi.Area)

//go:wasmimport hibernal:workflow/mail@0.1.0 [constructor]message
func hostMessage(subject string) handle

//go:wasmimport hibernal:workflow/mail@0.1.0 [resource-drop]message
func hostMessageDrop(message handle)

//go:wasmimport hibernal:workflow/mail@0.1.0 [method]message.sender
func hostSender(message handle, address string)

//go:wasmimport hibernal:workflow/mail@0.1.0 [method]message.to
func hostTo(message handle, address string)

//go:wasmimport hibernal:workflow/mail@0.1.0 [method]message.cc
func hostCc(message handle, address string)

//go:wasmimport hibernal:workflow/mail@0.1.0 [method]message.bcc
func hostBcc(message handle, address string)

//go:wasmimport hibernal:workflow/mail@0.1.0 [method]message.reply-to
func hostReplyTo(message handle, address string)

//go:wasmimport hibernal:workflow/mail@0.1.0 [method]message.text
func hostText(message handle, body string)

//go:wasmimport hibernal:workflow/mail@0.1.0 [method]message.html
func hostHTML(message handle, body string)

//go:wasmimport hibernal:workflow/mail@0.1.0 [method]message.attach
func hostAttach(message handle, fileName, mediaType string, content *byte, size uint32)

//go:wasmimport hibernal:workflow/mail@0.1.0 send
func hostSend(message handle, area abi.Area)

//go:wasmimport hibernal:workflow/mail@0.1.0 track
func hostTrack(messageID string, area abi.Area)
