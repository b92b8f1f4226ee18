//go:build !unix

package kubelet

import (
	"io/fs"
	"os"
)

func copyOwner(*os.File, fs.FileInfo) {}
