package v1alpha1

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"headroom/internal/video/codec"
	"headroom/internal/video/recipe"
)

// hack/apitypes writes Recipe and its sections. This file has the kinds of value that they are made of.

// Plain is the recipe as the stages take it.
func (r Recipe) Plain() (recipe.Recipe, error) {
	var p parser
	plain := p.plainRecipe(r)
	plain.Version = recipe.Version
	return plain, p.err
}

// NewRecipe is the inverse of Recipe.Plain.
func NewRecipe(plain recipe.Recipe) Recipe { return newRecipe(plain) }

// parser keeps the first fault in a recipe's texts. They are not judged in decoding, where one would fail a whole list.
type parser struct{ err error }

func ifSet[From, To any](from *From, convert func(From) To) *To {
	if from == nil {
		return nil
	}
	return new(convert(*from))
}

func each[From, To any](from []From, convert func(From) To) (to []To) {
	for _, item := range from {
		to = append(to, convert(item))
	}
	return to
}

// Word is a name that an encoder knows.
//
// +kubebuilder:validation:MaxLength=64
// +kubebuilder:validation:Pattern=`^[A-Za-z0-9][-._A-Za-z0-9]*$`
type Word string

func plainWord(word Word) string { return string(word) }
func newWord(word string) Word   { return Word(word) }

// Quality is a score for each chunk to meet.
type Quality struct {
	// Metric is vmaf, ssim or xpsnr. By default a score under 1 is an SSIM, and any other is VMAF.
	Metric Word `json:"metric,omitempty"`
	// Score is such as 93 or 0.98.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	Score float64 `json:"score"`
}

func plainQuality(q Quality) codec.Quality {
	return codec.Quality{Metric: string(q.Metric), Score: q.Score}
}
func newQuality(q codec.Quality) Quality { return Quality{Word(q.Metric), q.Score} }

func plainPreset(preset *intstr.IntOrString) string {
	if preset == nil {
		return ""
	}
	return preset.String()
}

func newPreset(preset string) *intstr.IntOrString {
	if preset == "" {
		return nil
	}
	return ptr.To(intstr.FromString(preset))
}

func (p *parser) length(name, text string) time.Duration {
	// A Go client writes an unset Duration as "0s".
	if length, err := time.ParseDuration(text); text == "" || err == nil && length == 0 {
		return 0
	}
	length, err := recipe.ParseLength(text)
	if err != nil {
		p.err = cmp.Or(p.err, fmt.Errorf("%s %q is not a length; write it like 10s", name, text))
	}
	return length
}

func newLength(length time.Duration) string {
	if length == 0 {
		return ""
	}
	return length.String()
}

func (p *parser) bitrate(rate *intstr.IntOrString) int64 { return p.amount(rate, recipe.ParseBitrate) }
func (p *parser) size(size *intstr.IntOrString) int64    { return p.amount(size, recipe.ParseSize) }

func (p *parser) amount(text *intstr.IntOrString, parse func(string) (int64, error)) int64 {
	if text == nil {
		return 0
	}
	amount, err := parse(text.String())
	p.err = cmp.Or(p.err, err)
	return amount
}

func newSize(size int64) *intstr.IntOrString {
	if size == 0 {
		return nil
	}
	return ptr.To(intstr.FromString(fmt.Sprint(size)))
}

func newBitrate(rate int64) *intstr.IntOrString {
	if rate == 0 {
		return nil
	}
	return ptr.To(intstr.FromInt32(int32(rate)))
}

// Scalar is a number or a text. In a manifest, a number with a fraction needs quotes.
//
// +kubebuilder:validation:XIntOrString
// +kubebuilder:validation:Type=""
// +kubebuilder:validation:Pattern=`^[-./:_A-Za-z0-9]{0,32}$`
type Scalar string

// UnmarshalJSON takes a number as its digits.
func (s *Scalar) UnmarshalJSON(data []byte) error {
	var number json.Number
	if json.Unmarshal(data, &number) == nil {
		*s = Scalar(number)
		return nil
	}
	return json.Unmarshal(data, (*string)(s))
}

func (p *parser) time(name string, text Scalar, parse func(string) (time.Duration, error)) time.Duration {
	if text == "" {
		return 0
	}
	at, err := parse(string(text))
	if err != nil {
		p.err = cmp.Or(p.err, fmt.Errorf("%s: %w", name, err))
	}
	return at
}

// newTime writes seconds, since a Duration's own spelling can have a µ.
func newTime(at time.Duration) Scalar {
	if at == 0 {
		return ""
	}
	return Scalar(strconv.FormatFloat(at.Seconds(), 'f', -1, 64))
}
