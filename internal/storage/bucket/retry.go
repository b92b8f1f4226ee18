package bucket

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/url"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"headroom/internal/text/diag"
)

// Outage is the longest that a request is tried again for.
const Outage = 2 * time.Minute

var (
	// ErrUnavailable means that S3 stayed away, and may come back.
	ErrUnavailable = diag.Errorf(diag.StorageUnavailable, "S3 does not answer")
	// ErrRefused means that S3 will not do it, however often it is asked.
	ErrRefused = errors.New("S3 refuses")
	// ErrChanged means that an object is no longer the one that was asked for.
	ErrChanged = diag.Errorf(diag.SourceChanged, "it changed while it was being read; run again once nothing writes to it")
)

// final wraps an error that is not S3's, such as that of a local file.
type final struct{ error }

// retry sends a request until it succeeds, is refused, or has failed for as long as an outage may last.
func (c *Client) retry(ctx context.Context, request func() error) error {
	var since time.Time
	for pause := 100 * time.Millisecond; ; pause = min(2*pause, 2*time.Second) {
		began := time.Now()
		err := request()
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if settled, err := c.judge(err); settled {
			c.patient.Store(true)
			return err
		}
		if time.Since(began) > Outage { // a long upload, which got somewhere
			since = time.Now()
		} else if since.IsZero() {
			since = began
		}
		if waited := time.Since(since); waited > Outage || !c.patient.Load() && waited > 2*time.Second {
			if failure := new(url.Error); errors.As(err, &failure) {
				err = failure.Err
			}
			return fmt.Errorf("%w at %s (%w); check AWS_ENDPOINT_URL and the network", ErrUnavailable, c.s3.EndpointURL().Host, err)
		}
		select {
		case <-time.After(pause/2 + rand.N(pause)):
		case <-ctx.Done():
		}
	}
}

// judge says whether an answer is the last word, and puts it in the user's terms.
func (c *Client) judge(err error) (settled bool, _ error) {
	var (
		own    final
		answer minio.ErrorResponse
		sts    credentials.ErrorResponse
	)
	switch {
	case err == nil:
		return true, nil
	case errors.As(err, &own):
		return true, own.error
	case errors.As(err, new(*fs.PathError)):
		return true, err
	case errors.As(err, new(*tls.CertificateVerificationError)), errors.Is(err, http.ErrSchemeMismatch):
		return true, fmt.Errorf("%w a secure connection (%w); check the endpoint's scheme, or give its authority in SSL_CERT_FILE", ErrRefused, err)
	case errors.As(err, &sts) && sts.STSError.Code != "" && sts.STSError.Code != "IDPCommunicationError" && sts.STSError.Code != "Throttling":
		return true, fmt.Errorf("%w the web identity (%s); check the role and whom it trusts", ErrRefused, sts.STSError.Code)
	case !errors.As(err, &answer):
		return false, err
	}
	// The server's own message is left out: some repeat the access key in it.
	switch status := answer.StatusCode; {
	case answer.Code == "NoSuchBucket":
		return true, fmt.Errorf("%w: there is no bucket %s; check the name, or create it", ErrRefused, answer.BucketName)
	case status == http.StatusNotFound && answer.Code != "NoSuchUpload":
		return true, fs.ErrNotExist
	case status == http.StatusPreconditionFailed:
		return true, ErrChanged
	case status == http.StatusNotImplemented:
		return true, errors.ErrUnsupported
	case status >= 500, status == http.StatusTooManyRequests, status == http.StatusRequestTimeout, status == http.StatusConflict,
		answer.Code == "RequestTimeout", answer.Code == "NoSuchUpload", status == http.StatusOK:
		return false, fmt.Errorf("status %d %s", status, answer.Code)
	case c.anonymous && status == http.StatusForbidden:
		return true, fmt.Errorf("%w a request without keys; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or HEADROOM_S3_INSTANCE_ROLE=true", ErrRefused)
	}
	return true, fmt.Errorf("%w (%s); check the keys, the region and the bucket's policy", ErrRefused, answer.Code)
}
