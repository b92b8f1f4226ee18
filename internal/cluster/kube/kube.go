// Package kube connects to a cluster's API server.
package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/url"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"headroom/api/v1alpha1"
)

// Place narrows the kubeconfig's choice of cluster and namespace.
type Place struct{ Context, Namespace string }

// Config reads the kubeconfig as kubectl does, or a pod's own service account.
func (p Place) Config() (config *rest.Config, namespace string, err error) {
	overrides := &clientcmd.ConfigOverrides{CurrentContext: p.Context}
	overrides.Context.Namespace = p.Namespace
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), overrides)
	if config, err = loader.ClientConfig(); clientcmd.IsEmptyConfig(err) {
		return nil, "", errors.New("no cluster is set up; set KUBECONFIG, or choose one with 'kubectl config use-context'")
	} else if err != nil {
		return nil, "", fmt.Errorf("the kubeconfig: %w", err)
	}
	namespace, _, err = loader.Namespace()
	return config, namespace, err
}

// Conn is a connection. It needs nothing of Headroom's installed in the cluster.
type Conn struct {
	API *corev1client.CoreV1Client
	// Own asks for Headroom's resources, unless a request gives another path. It reads those and the core group's.
	Own       rest.Interface
	Codec     runtime.ParameterCodec
	Config    *rest.Config
	Namespace string
}

// silence drops client-go's log, and the server's warnings, which would break into the progress. klog allows that only before any use.
var silence = sync.OnceFunc(func() { klog.SetLogger(logr.Discard()) })

// Connect sends no request.
func Connect(p Place) (c Conn, err error) {
	silence()
	if c.Config, c.Namespace, err = p.Config(); err != nil {
		return c, err
	}
	c.Config.UserAgent, c.Config.QPS, c.Config.Burst = "headroom", 100, 200
	c.Config.Dial = (&net.Dialer{Timeout: 5 * time.Second, KeepAlive: 30 * time.Second}).DialContext
	if c.API, err = corev1client.NewForConfig(c.Config); err != nil {
		return c, err
	}
	scheme, own := runtime.NewScheme(), rest.CopyConfig(c.Config)
	if err := errors.Join(v1alpha1.AddToScheme(scheme), corev1.AddToScheme(scheme)); err != nil {
		return c, err
	}
	own.GroupVersion, own.APIPath = &v1alpha1.GroupVersion, "/apis"
	own.NegotiatedSerializer, c.Codec = serializer.NewCodecFactory(scheme).WithoutConversion(), runtime.NewParameterCodec(scheme)
	c.Own, err = rest.RESTClientFor(own)
	return c, err
}

// Get starts a request for what answers at once.
func (c Conn) Get() *rest.Request { return c.API.RESTClient().Get().Timeout(time.Minute) }

// Explain gives the way out of an error that no request would have been spared.
func (c Conn) Explain(err error) error {
	var request *url.Error
	switch {
	case errors.Is(err, context.Canceled):
		return context.Canceled
	case errors.As(err, &request):
		return fmt.Errorf("cannot reach the cluster at %s (%w); check 'kubectl config current-context'", c.Config.Host, request.Err)
	case apierrors.IsUnauthorized(err):
		return fmt.Errorf("the cluster at %s does not accept the kubeconfig's credentials; sign in again", c.Config.Host)
	}
	return err
}

// Body sends a request. An error is the API server's own Status.
func Body(ctx context.Context, request *rest.Request) ([]byte, error) {
	result := request.Do(ctx)
	data, _ := result.Raw()
	return data, result.Error()
}

// Fetch sends a request, and reads the JSON of its answer into a value, unless that is nil.
func Fetch(ctx context.Context, request *rest.Request, into any) error {
	data, err := Body(ctx, request)
	if err != nil || into == nil {
		return err
	}
	return json.Unmarshal(data, into)
}
