package bucket

import (
	"fmt"
	"strings"

	"github.com/minio/minio-go/v7/pkg/s3utils"
)

const scheme = "s3://"

// IsURL reports whether a name is of the form s3://bucket/key. As in AWS's own tools, the key is taken
// as it stands, with no escapes.
func IsURL(name string) bool {
	return len(name) >= len(scheme) && strings.EqualFold(name[:len(scheme)], scheme)
}

// IsPrefix reports whether a URL names a whole bucket, or ends in a slash.
func IsPrefix(url string) bool {
	return IsURL(url) && (strings.HasSuffix(url, "/") || !strings.Contains(url[len(scheme):], "/"))
}

// Join is the URL of a name below a prefix.
func Join(prefix, name string) string { return strings.TrimSuffix(prefix, "/") + "/" + name }

func split(url string) (bucket, key string, err error) {
	if IsURL(url) {
		bucket, key, _ = strings.Cut(url[len(scheme):], "/")
	}
	if s3utils.CheckValidBucketName(bucket) != nil || s3utils.CheckValidObjectNamePrefix(key) != nil {
		return "", "", fmt.Errorf("%w %q, which is not of the form s3://bucket/key", ErrRefused, url)
	}
	return bucket, key, nil
}
