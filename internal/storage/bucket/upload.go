package bucket

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"mime"
	"net/http"
	"path"
	"strings"

	"github.com/minio/minio-go/v7"

	"headroom/internal/video/media"
)

// Upload writes a file to an object, which appears whole or not at all.
func (c *Client) Upload(ctx context.Context, from, url string) error {
	return c.upload(ctx, from, url, minio.PutObjectOptions{})
}

// uploadTag is the metadata by which Create knows an object for its own.
const uploadTag = "Headroom-Upload"

// Create is Upload, but fails with fs.ErrExist where the object is there, however recently.
func (c *Client) Create(ctx context.Context, from, url string) error {
	options := minio.PutObjectOptions{UserMetadata: map[string]string{uploadTag: rand.Text()}}
	// An object that is there may be this very one, if the answer to its upload was lost.
	look := func() (free bool, err error) {
		err = c.do(ctx, url, func(bucket, key string) error {
			info, err := c.s3.StatObject(ctx, bucket, key, minio.StatObjectOptions{})
			if err == nil && info.UserMetadata[uploadTag] != options.UserMetadata[uploadTag] {
				return final{fs.ErrExist}
			}
			return err
		})
		if errors.Is(err, fs.ErrNotExist) {
			return true, nil
		}
		return false, err
	}
	if free, err := look(); !free {
		return err
	}
	errUpload := c.upload(context.WithValue(ctx, onlyIfNew{}, true), from, url, options)
	if !errors.Is(errUpload, ErrChanged) && !errors.Is(errUpload, errors.ErrUnsupported) {
		return errUpload
	}
	if free, err := look(); !free {
		return err
	} else if errors.Is(errUpload, ErrChanged) {
		return fs.ErrExist
	}
	return c.upload(ctx, from, url, options) // not every server has conditional writes
}

// onlyIfNew marks the context of an upload that must not replace an object.
type onlyIfNew struct{}

// conditional puts If-None-Match on the request that makes such an upload's object appear. minio-go has an option for it,
// but sends that with the request that starts a multipart upload, and not with the one that completes it.
type conditional struct{ http.RoundTripper }

func (c conditional) RoundTrip(request *http.Request) (*http.Response, error) {
	multipart := request.URL.Query().Has("uploadId")
	completes := request.Method == http.MethodPut && !multipart || request.Method == http.MethodPost && multipart
	if completes && request.Context().Value(onlyIfNew{}) != nil {
		request = request.Clone(request.Context())
		request.Header.Set("If-None-Match", "*")
	}
	return c.RoundTripper.RoundTrip(request)
}

func (c *Client) upload(ctx context.Context, from, url string, options minio.PutObjectOptions) error {
	extension := strings.ToLower(path.Ext(url))
	if options.ContentType = media.ContentTypes[extension]; options.ContentType == "" {
		options.ContentType = mime.TypeByExtension(extension)
	}
	if extension == ".m3u8" || extension == ".mpd" {
		options.CacheControl = "public, max-age=2" // a manifest changes under its name, and a CDN's default may be a day
	}
	return c.do(ctx, url, func(bucket, key string) error {
		_, err := c.uploader.FPutObject(ctx, bucket, key, from, options)
		return err
	})
}
