package jobs

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"headroom/internal/encode/ffmpeg"
	"headroom/internal/lab/experiment/study"
	"headroom/internal/machine/pool"
)

// serve starts the service on a free port, and waits until it listens there.
func (t *Trial) serve(ctx context.Context) error {
	listener, err := net.Listen("tcp", net.JoinHostPort(t.order.Host, "0"))
	if err != nil {
		return err
	}
	address := listener.Addr().(*net.TCPAddr)
	listener.Close()
	t.Port = address.Port
	values := t.order.Setting.Placeholders()
	values["host"], values["port"], values["dir"] = t.order.Host, strconv.Itoa(t.Port), t.dir
	words := study.ExpandCommand(t.order.Service.Command, values)
	if values["threads"] == "" {
		values["threads"] = "auto" // a file has no argument to leave out, and this is nginx's word
	}
	for name, text := range t.order.Service.Files {
		path := filepath.Join(t.dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		} else if err := os.WriteFile(path, []byte(study.Expand(text, values)), 0o644); err != nil {
			return err
		}
	}
	// A server that root starts reads them as another user.
	if err := os.Chmod(t.dir, 0o755); err != nil {
		return err
	}
	t.service = t.process(0)
	t.pool.Submit(context.WithoutCancel(ctx), []pool.Task{{Run: func(_ context.Context, w *pool.Worker) error {
		t.service.run(ctx, w, ffmpeg.Command{Program: words[0], Args: words[1:]})
		return nil
	}}})
	const listenTimeout = time.Minute
	for began := time.Now(); time.Since(began) < listenTimeout; time.Sleep(20 * time.Millisecond) {
		if err := t.Died(); err != nil {
			return err
		} else if connection, err := net.DialTimeout("tcp", address.String(), time.Second); err == nil {
			return connection.Close()
		}
	}
	return fmt.Errorf("the service did not listen on %s within %s; have it use {host} and {port}", address, listenTimeout)
}
