package recipefile

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"headroom/api/v1alpha1"
	"headroom/internal/text/yamlfile"
	"headroom/internal/video/codec"
)

// ReadEncoder gives an encoder's own name and its definition, from the file named or from NAME.yaml among the user's settings.
func ReadEncoder(name string) (string, *codec.Named, error) {
	path := name
	if filepath.Base(name) == name && !Named(name) {
		settings, _ := os.UserConfigDir()
		path = filepath.Join(settings, "headroom", "encoders", name+".yaml")
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return "", nil, fmt.Errorf("`recipe.video.encoder` %s: cannot read %s (%w); give the YAML file that defines it, or use `recipe.video.codec`", name, path, errors.Unwrap(err))
	}
	encoder, err := parseEncoder(data)
	if err != nil {
		return "", nil, fmt.Errorf("%s: %w (see examples/encoders/x265.yaml)", path, err)
	}
	return cmp.Or(encoder.Name, name), encoder.Spec.Plain(), nil
}

// parseEncoder passes over objects of other kinds, such as the Secret with the encoder's licence, which are for a cluster.
func parseEncoder(data []byte) (encoder v1alpha1.Encoder, _ error) {
	roots, err := yamlfile.Documents(data)
	if err != nil {
		return encoder, err
	}
	other := ""
	for _, root := range slices.DeleteFunc(roots, yamlfile.Empty) {
		if kind := yamlfile.Entry(root, "kind").Value; kind != "" && kind != "Encoder" {
			other = kind
		} else if encoder.Kind != "" {
			return encoder, yamlfile.Fault(root, "a second document starts here; a file holds one Encoder")
		} else if err := (yamlfile.Decoder{AnyCase: true}).Decode(root, &encoder); err != nil {
			return encoder, err
		} else if encoder.Kind == "" {
			break
		}
	}
	if encoder.Kind != "Encoder" {
		return encoder, fmt.Errorf("its kind is %q, not Encoder", cmp.Or(encoder.Kind, other))
	}
	return encoder, nil
}
