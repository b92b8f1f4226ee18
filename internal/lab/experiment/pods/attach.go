package pods

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/httpstream"
	"k8s.io/client-go/tools/remotecommand"

	"headroom/internal/lab/experiment/fleet"
	"headroom/internal/lab/experiment/session"
)

// start makes pods, waits until all run, and attaches to each. It updates the pods that it is given.
func (c *Cluster) start(ctx context.Context, wanted ...*corev1.Pod) (clients []*session.Client, _ error) {
	if err := c.fleet.Start(ctx, wanted...); err != nil {
		return nil, err
	}
	for _, pod := range wanted {
		clients = append(clients, session.Open(pod.Spec.NodeName, pod.Name, func(in io.Reader, out io.Writer) error { return c.attach(pod.Name, in, out) }))
	}
	c.sessions = append(c.sessions, clients...)
	return clients, nil
}

// attach is not cancelled: closing its input ends the session, and so does deleting the pod.
func (c *Cluster) attach(pod string, in io.Reader, out io.Writer) error {
	url := c.fleet.API.RESTClient().Post().Namespace(c.fleet.Namespace).Resource("pods").Name(pod).SubResource("attach").
		Param("container", fleet.Container).Param("stdin", "true").Param("stdout", "true").Param("stderr", "true").URL()
	spdy, errSPDY := remotecommand.NewSPDYExecutor(c.fleet.Config, http.MethodPost, url)
	socket, errSocket := remotecommand.NewWebSocketExecutor(c.fleet.Config, http.MethodGet, url.String())
	either, err := remotecommand.NewFallbackExecutor(socket, spdy, httpstream.IsUpgradeFailure)
	if err = errors.Join(errSPDY, errSocket, err); err != nil {
		return err
	}
	var log bytes.Buffer
	if err := either.StreamWithContext(context.Background(), remotecommand.StreamOptions{Stdin: in, Stdout: out, Stderr: &log}); err != nil {
		return err
	}
	return fmt.Errorf("it ended, as a pod does that runs out of memory or is deleted %.300s", &log)
}
