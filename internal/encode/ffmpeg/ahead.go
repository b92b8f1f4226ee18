package ffmpeg

import (
	"context"
	"io"
	"slices"
	"strings"

	"headroom/internal/text/diag"
	"headroom/internal/video/recipe"
)

// Ahead is work whose processes are started before their input is there, and wait for it.
// Loading ffmpeg's libraries takes longer than joining or reading a short video, and can use an idle CPU meanwhile.
type Ahead[T any] struct {
	ready, done chan struct{}
	cancel      context.CancelFunc
	result      T
	err         error
}

func ahead[T any](ctx context.Context, work func(ctx context.Context, ready gate) (T, error)) *Ahead[T] {
	a := &Ahead[T]{ready: make(chan struct{}), done: make(chan struct{})}
	ctx, a.cancel = context.WithCancel(ctx)
	go func() {
		defer close(a.done)
		defer a.cancel()
		defer diag.Recover(&a.err)
		a.result, a.err = work(ctx, a.ready)
	}()
	return a
}

// Finish says that the input is whole, and waits for the result. It may be called once.
func (a *Ahead[T]) Finish() (T, error) {
	close(a.ready)
	<-a.done
	return a.result, a.err
}

// Stop ends the processes, if there are any. The Ahead may be nil.
func (a *Ahead[T]) Stop() {
	if a != nil {
		a.cancel()
		<-a.done
	}
}

// RunAhead starts a command as soon as it is known, and holds back its standard input. The result is the command that ran.
func RunAhead(ctx context.Context, command func() Command) *Ahead[Command] {
	return ahead(ctx, func(ctx context.Context, ready gate) (Command, error) {
		c := command()
		c.gate = ready
		return c, c.Run(ctx, Anywhere, nil)
	})
}

// ProbeAhead is Probe for a file on a disk that is yet to be written, in a container.
func (t Tool) ProbeAhead(ctx context.Context, path string, container *recipe.Container) *Ahead[*Probed] {
	return ahead(ctx, func(ctx context.Context, written gate) (*Probed, error) {
		return t.probeBehind(ctx, written, path, container.ISO())
	})
}

func (t Tool) probeBehind(ctx context.Context, written gate, path string, hasTables bool) (_ *Probed, err error) {
	gated := t
	gated.gate = written
	begin := gated.beginCensus(ctx, nil, path, nil)
	var c *census
	if !hasTables {
		c, err = gated.countPackets(ctx, path, begin)
	} else if _, err = begin(); err == nil {
		c, err = t.takeCensus(ctx, path, begin)
	}
	if err != nil {
		// The usual way names the fault better, and needs no protocol that a small build may lack.
		written.await(ctx)
		return t.Probe(ctx, path)
	}
	return t.conclude(ctx, c, path, nil)
}

// reading is an ffprobe of a source. Behind a gate, that is a file on a disk whose name it takes on standard input.
func (t Tool) reading(path string, args ...[]string) Command {
	if t.gate == nil {
		return t.ffprobe(slices.Concat(args...), sourceInput(path))
	}
	c := t.ffprobe(slices.Concat(args...), []string{"-protocol_whitelist", "concatf,pipe,file"}, sourceOptions, []string{"-i", "concatf:pipe:0"})
	c.Stdin, c.gate = strings.NewReader(lineEscape(fileURL(path))), t.gate
	return c
}

var lineEscape = strings.NewReplacer(`\`, `\\`, `'`, `\'`, "\n", "\\\n", "\r", "\\\r", " ", `\ `, "\t", "\\\t").Replace

// gate holds back the standard input of processes until it is closed. A nil one holds nothing.
type gate <-chan struct{}

// await reports whether the gate opened before the context ended.
func (g gate) await(ctx context.Context) bool {
	if g == nil {
		return true
	}
	select {
	case <-g:
		return true
	case <-ctx.Done():
		return false
	}
}

// feed is all that a process behind the gate gets on standard input.
func (g gate) feed(ctx context.Context, stdin io.WriteCloser, input io.Reader) {
	if g.await(ctx) {
		_, _ = io.Copy(stdin, input) // a process that has ended says why itself
	}
	_ = stdin.Close()
}
