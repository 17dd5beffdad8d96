package hibernal

import (
	"unsafe"

	"hibernal/internal/abi"
)

// Mail is a message for [SendMail].
type Mail struct {
	Subject     string
	To, Cc, Bcc []string
	// Sender is the host's address unless given.
	Sender      string
	ReplyTo     string
	Text, HTML  string
	Attachments []Attachment
}

// An Attachment is a file in a [Mail].
type Attachment struct {
	FileName, MediaType string
	Content             []byte
}

// Sent is a message that leaves when the run next commits.
type Sent struct {
	// ID is for Receipt.
	ID string
	// Accepted is met when the mail server has taken the message. It may be ignored.
	Accepted *Condition
}

// SendMail has the host send a message.
func SendMail(mail Mail) (Sent, error) {
	message := hostMessage(mail.Subject)
	defer hostMessageDrop(message)
	addEach := func(add func(handle, string), addresses []string) {
		for _, address := range addresses {
			add(message, address)
		}
	}
	addEach(hostTo, mail.To)
	addEach(hostCc, mail.Cc)
	addEach(hostBcc, mail.Bcc)
	setText(hostSender, message, mail.Sender)
	setText(hostReplyTo, message, mail.ReplyTo)
	setText(hostText, message, mail.Text)
	setText(hostHTML, message, mail.HTML)
	for _, file := range mail.Attachments {
		hostAttach(message, file.FileName, file.MediaType, unsafe.SliceData(file.Content), uint32(len(file.Content)))
	}
	return result(func(area abi.Area) { hostSend(message, area) }, narrow, func(v abi.Value) Sent {
		return Sent{ID: v.Text(), Accepted: ignorable(liftCondition(v + 8))}
	})
}

// TrackMessage claims the id of a message sent through a provider's API, to wait for its receipts.
func TrackMessage(messageID string) error {
	return abi.Call(func(area abi.Area) { hostTrack(messageID, area) }, liftRefusal)
}
