// Package diag gives errors and notes a stable code, and lets each front door word the settings that they name.
//
// A message names a setting by its JSON path in a job, in backquotes: "pass `recipe.video.codec` av1".
// A Transcode's status shows that as it is, and the command line puts the flag in its place.
package diag

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// Notice is a failure, a note, or the reason for a skip.
type Notice struct {
	// Code is stable, and listed in the reference. The message may be reworded.
	Code Code `json:"code"`
	// Field is the path of the first setting that the message names: the one at fault, or the way out.
	Field string `json:"field,omitempty"`
	// Message says it in words.
	Message string `json:"message"`
}

var fieldName = regexp.MustCompile("`([a-z][A-Za-z.]*)`")

// New formats a notice. Only the format can name its field, so that no user's text does.
func New(code Code, format string, args ...any) Notice {
	return Notice{code, firstField(format), fmt.Sprintf(format, args...)}
}

// Text is New for a message that is worded already.
func Text(code Code, message string) Notice { return Notice{code, firstField(message), message} }

func firstField(message string) string { return strings.Trim(fieldName.FindString(message), "`") }

// UnmarshalJSON also reads a note of version 1, which is its message alone.
func (n *Notice) UnmarshalJSON(data []byte) error {
	type fields Notice
	if *n = (Notice{}); json.Unmarshal(data, &n.Message) == nil {
		n.Code = Unclassified
		return nil
	}
	return json.Unmarshal(data, (*fields)(n))
}

// Notify hears notes. Any goroutine may call it.
type Notify func(Notice)

// Printf is New, told.
func (tell Notify) Printf(code Code, format string, args ...any) { tell(New(code, format, args...)) }

type coded struct {
	error
	code Code
}

func (c coded) Unwrap() error { return c.error }

// Errorf is fmt.Errorf with a code.
func Errorf(code Code, format string, args ...any) error {
	return Wrap(code, fmt.Errorf(format, args...))
}

// Wrap gives an error a code, unless it is nil or has one: the code nearest to the cause says most.
func Wrap(code Code, err error) error {
	if err == nil || errors.As(err, new(coded)) {
		return err
	}
	return coded{err, code}
}

// Of describes an error.
func Of(err error) Notice {
	found := coded{code: Failed}
	if errors.As(err, &found); errors.Is(err, context.Canceled) {
		found.code = Cancelled
	}
	return Text(found.code, err.Error())
}

// Err is the error that Of would describe as n.
func (n Notice) Err() error { return coded{errors.New(n.Message), n.Code} }

// Reword replaces the settings that a message names by a front door's own names for them.
// The verbatim texts, such as the names of files, stay as they are wherever it holds them.
func Reword(message string, names map[string]string, verbatim ...string) string {
	var pairs []string
	for _, text := range verbatim {
		if strings.Contains(text, "`") {
			pairs = append(pairs, text, text)
		}
	}
	for _, match := range fieldName.FindAllStringSubmatch(message, -1) {
		if name, known := names[match[1]]; known {
			pairs = append(pairs, match[0], name)
		}
	}
	return strings.NewReplacer(pairs...).Replace(message)
}
