package api

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/validation"

	"headroom/internal/serve/resource"
	"headroom/internal/text/diag"
	"headroom/internal/text/spelling"
)

// problem makes an error of package diag into one that huma answers with. It keeps nil.
func problem(err error) error {
	if err == nil {
		return nil
	}
	return resource.ProblemOf(err)
}

// newError words the errors that huma finds itself.
func newError(status int, message string, causes ...error) huma.StatusError {
	say := func(code diag.Code, format string, args ...any) huma.StatusError {
		return resource.NewProblem(status, diag.New(code, format, args...))
	}
	cause := errors.Join(causes...)
	detail, invalid := errors.AsType[*huma.ErrorDetail](cause)
	switch {
	case status == http.StatusRequestEntityTooLarge:
		_, limit, _ := strings.Cut(message, "limit=")
		return say(diag.LimitExceeded, "the body is larger than %s; send less at a time", limit)
	case status == http.StatusRequestTimeout:
		return say(diag.LimitExceeded, "the body did not come in time; send it again, or less at a time")
	case status == http.StatusUnsupportedMediaType:
		return say(diag.InvalidRequest, "the body is not marked as JSON; send 'Content-Type: application/json'")
	case status == http.StatusBadRequest && invalid:
		return say(diag.InvalidRequest, "the body is not JSON: %s", detail.Message)
	case status == http.StatusBadRequest:
		return say(diag.InvalidRequest, "the request has no body; send a JSON object")
	case invalid:
		return invalidField(causes)
	case message == "cannot read request body":
		status = http.StatusBadRequest
		return say(diag.InvalidRequest, "the body broke off (%v); send it again", cause)
	case cause != nil:
		return resource.ProblemOf(cause)
	}
	return say(diag.Failed, "%s", message)
}

const (
	unknownParameter = "unknown query parameter"
	unknownField     = " is no field of this request"
)

var (
	missingField = regexp.MustCompile("^" + fmt.Sprintf(validation.MsgExpectedRequiredProperty, `(\S+)`) + "$")
	batchItem    = regexp.MustCompile(`^jobs\[(\d+)\]`)
	index        = regexp.MustCompile(`\[\d+\]`)
)

// invalidField tells of one fault, and never repeats the value, which may hold a secret.
// An unknown key goes first: if it is a slip, it also explains the one that is missing.
func invalidField(causes []error) *resource.Problem {
	at := slices.IndexFunc(causes, func(err error) bool {
		detail, is := errors.AsType[*huma.ErrorDetail](err)
		return is && detail.Message == validation.MsgUnexpectedProperty
	})
	detail, _ := errors.AsType[*huma.ErrorDetail](errors.Join(causes[max(at, 0):]...))
	_, field, _ := strings.Cut(detail.Location, ".")
	field = fmt.Sprintf("%.200s", field)
	var message string
	switch missing := missingField.FindStringSubmatch(detail.Message); {
	case missing != nil:
		field = strings.TrimPrefix(field+"."+missing[1], ".")
		message = "`" + field + "` is missing"
	case at >= 0, detail.Message == unknownParameter:
		message = "`" + field + "`" + unknownField
	case field == "":
		message = "the body: " + detail.Message
	default:
		message = "`" + field + "`: " + detail.Message
	}
	p := resource.NewProblem(http.StatusUnprocessableEntity, diag.Notice{Code: diag.InvalidRequest, Field: field, Message: message})
	if item := batchItem.FindStringSubmatch(field); item != nil {
		n, _ := strconv.Atoi(item[1])
		p.Item = &n
	}
	return p
}

// reporter sees each answer with the operation that it belongs to.
type reporter struct {
	schemas huma.Registry
	log     *slog.Logger
}

// transform logs the server's own failures, and gives the way out of an unknown key.
func (r reporter) transform(ctx huma.Context, _ string, body any) (any, error) {
	p, failed := body.(*resource.Problem)
	switch {
	case !failed:
	case p.Status >= http.StatusInternalServerError && p.Code != diag.Cancelled:
		r.log.Error("a request has failed", "operation", ctx.Operation().OperationID, "code", p.Code, "error", p.Message)
	case strings.HasSuffix(p.Message, unknownField):
		p.Message += "; " + r.hint(ctx, p.Field)
		p.Detail = p.Message
	}
	return body, nil
}

func (r reporter) hint(ctx huma.Context, field string) string {
	var known []string
	op, asked, word := ctx.Operation(), ctx.URL(), field
	if asked.Query().Has(field) || op.RequestBody == nil {
		for _, parameter := range op.Parameters {
			if parameter.In == "query" {
				known = append(known, parameter.Name)
			}
		}
	} else {
		keys := strings.Split(index.ReplaceAllString(field, ""), ".")
		fields := r.fields(op.RequestBody.Content["application/json"].Schema)
		for len(keys) > 1 && fields[keys[0]] != nil {
			fields, keys = r.fields(fields[keys[0]]), keys[1:]
		}
		known, word = slices.Sorted(maps.Keys(fields)), strings.Join(keys, ".")
	}
	if path := settingPath(word); path != "" && slices.Contains(known, "recipe") {
		return "write it as `" + path + "`"
	} else if len(known) == 0 {
		return "leave it out"
	}
	return spelling.Hint(word, known)
}

// fields are those of an object, or of a list's objects.
func (r reporter) fields(s *huma.Schema) map[string]*huma.Schema {
	switch {
	case s.Ref != "":
		return r.fields(r.schemas.SchemaFromRef(s.Ref))
	case s.Items != nil:
		return r.fields(s.Items)
	}
	return s.Properties
}

// withoutItem is for the error of a batch that the client sent as one request.
func withoutItem(err error) error {
	if item, is := errors.AsType[resource.ItemError](err); is {
		return item.Err
	}
	return err
}
