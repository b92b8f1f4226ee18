// Package cluster is a user's side of a cluster: it submits Transcodes, moves local files to and from
// shared storage, and follows the work.
package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/gentype"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"headroom/api/v1alpha1"
	"headroom/internal/codec"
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

// Client works in one namespace.
type Client struct {
	Namespace string
	host      string
	rest      rest.Interface
	codec     runtime.ParameterCodec
}

// Connect sends no request.
func Connect(p Place) (*Client, error) {
	klog.SetLogger(logr.Discard()) // client-go's log would break into the progress bar
	config, namespace, err := p.Config()
	if err != nil {
		return nil, err
	}
	scheme := runtime.NewScheme()
	if err := errors.Join(v1alpha1.AddToScheme(scheme), corev1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	config.GroupVersion, config.APIPath, config.UserAgent = &v1alpha1.GroupVersion, "/apis", "headroom"
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	config.QPS, config.Burst, config.Dial = 50, 100, (&net.Dialer{Timeout: 5 * time.Second, KeepAlive: 30 * time.Second}).DialContext
	client, err := rest.RESTClientFor(config)
	return &Client{Namespace: namespace, host: config.Host, rest: client, codec: runtime.NewParameterCodec(scheme)}, err
}

func (c *Client) transcodes() *gentype.ClientWithList[*v1alpha1.Transcode, *v1alpha1.TranscodeList] {
	return gentype.NewClientWithList("transcodes", c.rest, c.codec, c.Namespace,
		func() *v1alpha1.Transcode { return &v1alpha1.Transcode{} }, func() *v1alpha1.TranscodeList { return &v1alpha1.TranscodeList{} })
}

// List gives the Transcodes of the namespace, or of all if that is empty.
func (c *Client) List(ctx context.Context) ([]v1alpha1.Transcode, error) {
	list, err := c.transcodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, c.explain(err)
	}
	return list.Items, nil
}

// Cancel deletes a Transcode. The controller then removes its Jobs and its chunks.
func (c *Client) Cancel(ctx context.Context, name string) error {
	return c.explain(c.transcodes().Delete(ctx, name, metav1.DeleteOptions{}))
}

// Defaults gives the namespace's values for flags, from its ConfigMap "headroom", if there is one to read.
func (c *Client) Defaults(ctx context.Context) (map[string]string, error) {
	var defaults corev1.ConfigMap
	err := c.getCore(ctx, "configmaps", "headroom", &defaults)
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
		return nil, nil
	}
	return defaults.Data, c.explain(err)
}

// encoder is the cluster's definition of a named encoder, or nil for no name.
func (c *Client) encoder(ctx context.Context, name string) (*codec.Named, error) {
	if name == "" {
		return nil, nil
	}
	var encoders v1alpha1.EncoderList
	if err := c.rest.Get().Resource("encoders").Do(ctx).Into(&encoders); err != nil {
		return nil, c.explain(err)
	}
	var known []string
	for _, encoder := range encoders.Items {
		if known = append(known, encoder.Name); encoder.Name == name {
			return encoder.Spec.Plain(), nil
		}
	}
	return nil, fmt.Errorf("the cluster has no Encoder %q (it has: %s); an administrator adds one with 'kubectl apply'", name, cmp.Or(strings.Join(known, ", "), "none"))
}

func (c *Client) getCore(ctx context.Context, resource, name string, into runtime.Object) error {
	return c.rest.Get().AbsPath("/api/v1").Namespace(c.Namespace).Resource(resource).Name(name).Timeout(20 * time.Second).Do(ctx).Into(into)
}

var invalidValue = regexp.MustCompile(`^Invalid value: ("(string|object|array|)": )?`)

// explain puts the API server's answer in the user's terms.
func (c *Client) explain(err error) error {
	var (
		status  *apierrors.StatusError
		request *url.Error
	)
	switch {
	case errors.Is(err, context.Canceled):
		return context.Canceled
	case errors.As(err, &request):
		return fmt.Errorf("cannot reach the cluster at %s (%w); check 'kubectl config current-context'", c.host, request.Err)
	case !errors.As(err, &status):
		return err
	}
	details := cmp.Or(status.ErrStatus.Details, &metav1.StatusDetails{})
	switch {
	case apierrors.IsNotFound(err) && apierrors.IsUnexpectedServerError(err), apierrors.IsNotFound(err) && details.Name == "":
		return fmt.Errorf("the cluster at %s knows no Transcodes; install the Helm chart, as docs/kubernetes.md shows", c.host)
	case apierrors.IsNotFound(err) && details.Kind == "transcodes":
		return fmt.Errorf("the namespace %s has no Transcode %s; see 'headroom jobs'", c.Namespace, details.Name)
	case apierrors.IsUnauthorized(err):
		return fmt.Errorf("the cluster at %s does not accept the kubeconfig's credentials; sign in again", c.host)
	case apierrors.IsForbidden(err):
		return fmt.Errorf("%w; the roles edit and admin allow it", err)
	case apierrors.IsInvalid(err) && len(details.Causes) > 0:
		cause := details.Causes[0]
		return fmt.Errorf("the cluster refuses %s: %s", cause.Field, invalidValue.ReplaceAllString(cause.Message, ""))
	}
	return err
}
