// Package bucket owns S3: finding its keys, and reading and writing objects through an outage.
package bucket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"golang.org/x/time/rate"
)

// Config says how to reach S3. What is empty comes from AWS's usual variables and files.
type Config struct {
	// Endpoint is a URL, for a server other than Amazon's.
	Endpoint, Region                   string
	AccessKey, SecretKey, SessionToken string
	// Patient waits out an outage from the first request on. Otherwise a server that has never answered
	// is soon taken for a wrong address.
	Patient bool
	// DownloadRate is the most bytes a second to read, over all connections, or 0 for no cap.
	DownloadRate int64
}

// Client is a connection to one server.
type Client struct {
	// ready fills in the rest, once.
	ready func() error
	s3    minio.Core
	// uploader tries each part of a large file again by itself.
	uploader *minio.Client
	// anonymous says that no keys were found.
	anonymous bool
	patient   atomic.Bool
	// downloads is nil where there is no cap.
	downloads *rate.Limiter
}

// Connect sends no request.
func Connect(c Config) (*Client, error) {
	client := Lazy(c)
	if err := client.ready(); err != nil {
		return nil, err
	}
	return client, nil
}

// Lazy puts off Connect, and its error, until the first request.
func Lazy(c Config) *Client {
	client := new(Client)
	client.ready = sync.OnceValue(func() error { return setUp(client, c) })
	return client
}

func setUp(client *Client, c Config) error {
	region := cmp.Or(c.Region, os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"))
	endpoint := cmp.Or(c.Endpoint, os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), "https://s3.amazonaws.com")
	server, err := url.Parse(strings.TrimSpace(endpoint))
	if err != nil || server.Host == "" || server.Scheme != "http" && server.Scheme != "https" || strings.Trim(server.Path, "/") != "" || server.User != nil {
		return errors.New("the S3 endpoint is not a server's URL; set AWS_ENDPOINT_URL like https://HOST or http://HOST:PORT, without a bucket or keys")
	}
	transport, err := minio.DefaultTransport(server.Scheme == "https")
	if err != nil {
		return err
	}
	client.patient.Store(c.Patient)
	if c.DownloadRate > 0 {
		client.downloads = rate.NewLimiter(rate.Limit(c.DownloadRate), downloadBurst)
	}
	transport.DialContext, transport.MaxIdleConnsPerHost = client.dial, 256
	keys, err := findKeys(c, region, transport)
	if err != nil {
		return err
	}
	options := minio.Options{Creds: keys, Secure: server.Scheme == "https", Region: region, Transport: conditional{transport}, MaxRetries: 1}
	if client.s3.Client, err = minio.New(server.Host, &options); err == nil {
		options.MaxRetries = 10
		client.uploader, err = minio.New(server.Host, &options)
	}
	if err != nil {
		return fmt.Errorf("the S3 endpoint %s: %w", server.Host, err)
	}
	client.anonymous = keys == nil
	return nil
}

// findKeys returns nil where there are none, which serves for a public bucket.
func findKeys(c Config, region string, transport http.RoundTripper) (*credentials.Credentials, error) {
	// A Secret that was made from a file often ends in a newline.
	env := func(name string) string { return strings.TrimSpace(os.Getenv(name)) }
	if c.AccessKey == "" && c.SecretKey == "" {
		c.AccessKey, c.SecretKey, c.SessionToken = env("AWS_ACCESS_KEY_ID"), env("AWS_SECRET_ACCESS_KEY"), env("AWS_SESSION_TOKEN")
	}
	switch tokenFile := env("AWS_WEB_IDENTITY_TOKEN_FILE"); {
	case c.AccessKey != "" && c.SecretKey != "":
		return credentials.NewStaticV4(c.AccessKey, c.SecretKey, c.SessionToken), nil
	case c.AccessKey != "" || c.SecretKey != "":
		return nil, errors.New("S3 needs both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and only one is set")
	case tokenFile != "":
		return credentials.New(&credentials.STSWebIdentity{
			Client: &http.Client{Transport: transport}, RoleARN: env("AWS_ROLE_ARN"),
			STSEndpoint: cmp.Or(env("AWS_ENDPOINT_URL_STS"), env("AWS_ENDPOINT_URL"), amazonSTS(region)),
			GetWebIDTokenExpiry: func() (*credentials.WebIdentityToken, error) {
				token, err := os.ReadFile(tokenFile) // the kubelet renews it
				return &credentials.WebIdentityToken{Token: strings.TrimSpace(string(token))}, err
			},
		}), nil
	}
	if on, _ := strconv.ParseBool(env("HEADROOM_S3_INSTANCE_ROLE")); on {
		return credentials.NewIAM(""), nil
	}
	file := credentials.NewFileAWSCredentials("", "")
	switch found, err := file.GetWithContext(nil); {
	case err == nil && found.AccessKeyID != "":
		return file, nil
	case env("AWS_PROFILE") != "":
		return nil, fmt.Errorf("the AWS profile %s has no keys in the credentials file; export them with: aws configure export-credentials --format env", env("AWS_PROFILE"))
	}
	return nil, nil
}

func amazonSTS(region string) string {
	switch {
	case region == "":
		return "https://sts.amazonaws.com"
	case strings.HasPrefix(region, "cn-"):
		return "https://sts." + region + ".amazonaws.com.cn"
	}
	return "https://sts." + region + ".amazonaws.com"
}

// stall is how long a connection may carry nothing.
const stall = 30 * time.Second

// downloadBurst is the most that is read at once under a cap. What is not read holds the sender back, through TCP's window.
const downloadBurst = 64 << 10

func (c *Client) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: 5 * time.Second}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return watchedConn{conn, c}, nil
}

// watchedConn fails where a server goes silent in the middle of a body, which no timeout of net/http covers.
type watchedConn struct {
	net.Conn
	client *Client
}

func (c watchedConn) Read(p []byte) (int, error) {
	c.extend()
	if c.client.downloads == nil {
		return c.Conn.Read(p)
	}
	n, err := c.Conn.Read(p[:min(len(p), downloadBurst)])
	time.Sleep(c.client.downloads.ReserveN(time.Now(), n).Delay())
	return n, err
}

func (c watchedConn) Write(p []byte) (int, error) {
	c.extend()
	return c.Conn.Write(p)
}

func (c watchedConn) extend() {
	limit := stall
	if !c.client.patient.Load() {
		limit = 5 * time.Second
	}
	_ = c.SetDeadline(time.Now().Add(limit))
}
