package codec

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// The metrics of a Quality.
const (
	SSIM  = "ssim"
	VMAF  = "vmaf"
	XPSNR = "xpsnr"
)

// Quality is a score to aim at.
type Quality struct {
	// Metric is empty for a bare score on VMAF's scale. Stamps hold it so.
	Metric string  `json:"metric,omitempty"`
	Score  float64 `json:"score"`
}

// Scored is a CRF, and the score that it gave.
type Scored struct {
	CRF   float64 `json:"crf"`
	Score float64 `json:"score"`
}

var errQuality = errors.New("give a VMAF score from 20 to 99, such as 93, an SSIM from 0.5 to 0.9995, such as 0.98, " +
	"or an XPSNR from 20 to 60, such as xpsnr:38")

// ParseQuality reads 93, 0.98, vmaf:93, ssim:0.98 or xpsnr:38.
func ParseQuality(text string) (*Quality, error) {
	metric, number, named := strings.Cut(strings.ToLower(strings.ReplaceAll(text, "=", ":")), ":")
	if !named {
		metric, number = "", metric
	}
	score, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if err != nil {
		return nil, errQuality
	}
	return Quality{strings.TrimSpace(metric), score}.Normalized()
}

// Normalized names SSIM where the score can be nothing else, or says what is wrong with q.
func (q Quality) Normalized() (*Quality, error) {
	switch q.Metric = strings.ToLower(q.Metric); {
	case (q.Metric == "" || q.Metric == SSIM) && 0.5 <= q.Score && q.Score <= 0.9995:
		return &Quality{SSIM, q.Score}, nil
	case (q.Metric == "" || q.Metric == VMAF) && 20 <= q.Score && q.Score <= 99, q.Metric == XPSNR && 20 <= q.Score && q.Score <= 60:
		return &q, nil
	}
	return nil, errQuality
}

// Named is q with the name of its metric.
func (q Quality) Named() Quality { return Quality{cmp.Or(q.Metric, VMAF), q.Score} }

// Decibels puts a score of q's metric on a scale where each step of CRF counts about the same.
func (q Quality) Decibels(score float64) float64 {
	switch q.Metric {
	case VMAF:
		return -10 * math.Log10(max(1e-6, 1-score/103))
	case XPSNR:
		return score
	}
	return -10 * math.Log10(max(1e-6, 1-score))
}

// Range is the scores that meet q: one point of VMAF to each side, or 0.3 dB of the others.
func (q Quality) Range() (low, high float64) {
	switch q.Metric {
	case VMAF:
		return q.Score - 1, q.Score + 1
	case XPSNR:
		return q.Score - 0.3, q.Score + 0.3
	}
	factor := math.Pow(10, 0.03)
	return 1 - (1-q.Score)*factor, 1 - (1-q.Score)/factor
}

// Meets reports whether a score is within the Range.
func (q Quality) Meets(score float64) bool {
	low, high := q.Range()
	return low <= score && score <= high
}

func (q Quality) String() string { return fmt.Sprintf("%s %g", strings.ToUpper(q.Metric), q.Score) }
