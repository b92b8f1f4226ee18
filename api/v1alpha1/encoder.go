package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"headroom/internal/video/codec"
)

// Encoder is a named encoder that recipes may select. It names a program to run, so only the
// cluster's administrators should be able to write one.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,categories=headroom
// +kubebuilder:printcolumn:name="Codec",type=string,JSONPath=`.spec.codec`
// +kubebuilder:printcolumn:name="Image",type=string,JSONPath=`.spec.image`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Encoder struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec EncoderSpec `json:"spec"`
}

// EncoderList is a list of Encoders.
//
// +kubebuilder:object:root=true
type EncoderList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Encoder `json:"items"`
}

// EncoderSpec is how to run an encoder. "headroom encode --encoder FILE" reads the same manifest.
//
// +kubebuilder:validation:XValidation:rule="has(self.ffmpegEncoder) != has(self.command)",message="an encoder needs either ffmpegEncoder or command; give one of them"
type EncoderSpec struct {
	EncoderDefinition `json:",inline"`
	// Image holds the encoder, and ffmpeg and headroom on its PATH. By default it is the chart's.
	Image string `json:"image,omitempty"`
	// LicenseSecret is a Secret in the Transcode's namespace. Its keys are files in /license.
	LicenseSecret ObjectName `json:"licenseSecret,omitempty"`
}

// EncoderDefinition is the part of an EncoderSpec that a single machine needs too.
type EncoderDefinition struct {
	// Codec is the format that it writes: h264, hevc, av1 or vp9.
	Codec string `json:"codec"`
	// FFmpegEncoder is its name in ffmpeg. Args are then ffmpeg's output options.
	FFmpegEncoder string `json:"ffmpegEncoder,omitempty"`
	// Command is a program that reads Y4M on standard input, and writes an Annex B stream, or IVF, to {output}.
	Command []string `json:"command,omitempty"`
	// Args are lines of arguments with placeholders, such as "--crf {crf}". Each line is split at its
	// spaces, and is left out where one of its placeholders has no value.
	Args []string `json:"args,omitempty"`
	// Presets are those that a recipe may name, from the fastest to the slowest.
	Presets []string `json:"presets,omitempty"`
	// Tunes are those that a recipe may name.
	Tunes []string `json:"tunes,omitempty"`
	// PixelFormats are those it takes. The default is yuv420p alone.
	PixelFormats []string `json:"pixelFormats,omitempty"`
	// Version sets chunks apart that a change in the encoder's libraries makes unfit to be joined.
	Version string `json:"version,omitempty"`
}

// Plain is the encoder as the stages take it. The conversion compiles only while both types have the same fields.
func (d EncoderDefinition) Plain() *codec.Named { return (*codec.Named)(&d) }
