package v1alpha1

import (
	"path"
	"slices"
	"strings"
)

// URL is s3://BUCKET/KEY, or pvc://CLAIM/PATH for a file on a PersistentVolumeClaim in the same
// namespace. It is taken letter for letter: nothing in it is percent-encoded.
//
// +kubebuilder:validation:MaxLength=1024
// +kubebuilder:validation:XValidation:rule="self.matches('^(s3://[A-Za-z0-9][-._A-Za-z0-9]*|pvc://[a-z0-9][-.a-z0-9]*)/')",message="write s3://BUCKET/KEY, or pvc://CLAIM/PATH for a file on a volume"
// +kubebuilder:validation:XValidation:rule="!self.matches('/[.][.]?(/|$)|[[:cntrl:]]')",message="a path cannot hold . or .. or a control character"
type URL string

// VolumeScheme starts the URL of a file on a volume.
const VolumeScheme = "pvc://"

// Volume splits the URL of a file on a volume.
func (u URL) Volume() (claim, name string, ok bool) {
	rest, ok := strings.CutPrefix(string(u), VolumeScheme)
	claim, name, _ = strings.Cut(rest, "/")
	return claim, name, ok
}

// Dir is the URL up to its last slash.
func (u URL) Dir() URL { return u[:strings.LastIndex(string(u), "/")+1] }

// Join is the URL of a name in the directory u.
func (u URL) Join(name string) URL { return URL(strings.TrimSuffix(string(u), "/") + "/" + name) }

// Staged reports whether the file lies in the staging directory of some Transcode.
func (u URL) Staged() bool { return strings.HasPrefix(path.Base(string(u.Dir())), StagingDir("")) }

// StagingDir is the name of the directory that a client uploads a Transcode's source into, and
// fetches its output from. What the Transcode names in there goes when it is deleted.
func StagingDir(transcode string) string { return "headroom-staged-" + transcode }

// Staged lists those of the source, the outputs and the assets that lie in the Transcode's staging directory.
func (t *Transcode) Staged() []URL {
	return slices.DeleteFunc(append(t.Files(), t.Assets()...), func(u URL) bool { return !strings.HasSuffix(string(u.Dir()), "/"+StagingDir(t.Name)+"/") })
}

// Files lists the source and then the outputs.
func (t *Transcode) Files() []URL {
	files := []URL{t.Spec.Source}
	for _, output := range t.Spec.Outputs {
		files = append(files, output.URL)
	}
	return files
}
