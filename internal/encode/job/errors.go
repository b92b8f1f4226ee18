package job

import "headroom/internal/text/diag"

// Skip is the error by which a stage says that a source needs no output.
type Skip diag.Notice

func (s Skip) Error() string { return s.Message }

// Skipf formats one.
func Skipf(code diag.Code, format string, args ...any) error {
	return Skip(diag.New(code, format, args...))
}

// ErrFinished skips a source whose output is there.
var ErrFinished = Skipf(diag.Finished, "it is finished")

// Refusal is an error found before any work was done: the job, a source or the set-up is at fault.
type Refusal struct{ error }

func (r Refusal) Unwrap() error { return r.error }

// Refuse makes an error a Refusal, with a code if it has none. Nil stays nil.
func Refuse(code diag.Code, err error) error {
	if err == nil {
		return nil
	}
	return Refusal{diag.Wrap(code, err)}
}
