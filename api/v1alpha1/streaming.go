package v1alpha1

import (
	"cmp"

	"k8s.io/apimachinery/pkg/util/intstr"

	"headroom/internal/video/recipe"
)

// Streaming is how to make a ladder.
type Streaming struct {
	// Ladder lists the rungs. By default the source's size picks them.
	// +kubebuilder:validation:MaxItems=12
	// +listType=atomic
	Ladder []Rung `json:"ladder,omitempty"`
	// Segment is the length of a segment: 4s by default.
	// +kubebuilder:validation:MaxLength=32
	Segment string `json:"segment,omitempty"`
	// Manifests are hls, dash, or both. By default only the one that the output's extension names is written.
	// +kubebuilder:validation:MaxItems=2
	// +listType=atomic
	Manifests []Word `json:"manifests,omitempty"`
}

// Rung is one size of the picture.
type Rung struct {
	// Height is the picture's shorter side, such as 720. Nothing is upscaled.
	// +kubebuilder:validation:Minimum=32
	// +kubebuilder:validation:Maximum=16384
	Height int `json:"height"`
	// MaxBitrate is the rung's cap, such as 3M. By default it follows from the size, the frame rate and the codec.
	// +kubebuilder:validation:XValidation:rule="type(self) == string || self > 0 && self <= 2000000000",message="give a bitrate up to 2G, such as 2500k or 4M"
	MaxBitrate *intstr.IntOrString `json:"maxBitrate,omitempty"`
	// CRF takes the place of the video's crf or targetQuality in this rung.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=255
	CRF *float64 `json:"crf,omitempty"`
}

func (s *Streaming) plain() (*recipe.Streaming, error) {
	if s == nil {
		return nil, nil
	}
	segment, err := plainLength("segment", s.Segment)
	plain := &recipe.Streaming{Segment: segment}
	for _, rung := range s.Ladder {
		rate, errRate := plainBitrate(rung.MaxBitrate)
		plain.Ladder, err = append(plain.Ladder, recipe.Rung{Height: rung.Height, MaxBitrate: rate, CRF: rung.CRF}), cmp.Or(err, errRate)
	}
	for _, kind := range s.Manifests {
		plain.Manifests = append(plain.Manifests, string(kind))
	}
	return plain, err
}

func newStreaming(plain *recipe.Streaming) *Streaming {
	if plain == nil {
		return nil
	}
	s := &Streaming{Segment: newLength(plain.Segment)}
	for _, rung := range plain.Ladder {
		s.Ladder = append(s.Ladder, Rung{rung.Height, newBitrate(rung.MaxBitrate), rung.CRF})
	}
	for _, kind := range plain.Manifests {
		s.Manifests = append(s.Manifests, Word(kind))
	}
	return s
}
