// Package outcome sums up a finished output in plain figures, so that a local encode and a Transcode's status tell the same.
package outcome

import (
	"path/filepath"

	"headroom/api/v1alpha1"
	"headroom/internal/encode/transcode"
)

// Details is what a result has to tell beyond its counts.
func Details(r transcode.Result) v1alpha1.OutputDetails {
	return v1alpha1.OutputDetails{
		SlowPath: r.SlowPath, Hardware: r.Hardware, Scores: (*v1alpha1.Scores)(r.Scores), Quality: quality(r.Quality), Stream: stream(r.Stream),
	}
}

func quality(met *transcode.Quality) *v1alpha1.QualityStatus {
	if met == nil || len(met.Chunks) == 0 {
		return nil
	}
	q := &v1alpha1.QualityStatus{Metric: met.Target.Metric, Target: met.Target.Score, MinCRF: met.Chunks[0].CRF}
	q.Under, q.Over = met.Count()
	q.Within = len(met.Chunks) - q.Under - q.Over
	for _, c := range met.Chunks {
		q.MinCRF, q.MaxCRF = min(q.MinCRF, c.CRF), max(q.MaxCRF, c.CRF)
	}
	return q
}

// stream keeps names and no paths, since a pod and its user know the same directory by different ones.
func stream(made *transcode.Stream) *v1alpha1.StreamStatus {
	if made == nil || len(made.Manifests) == 0 {
		return nil
	}
	s := &v1alpha1.StreamStatus{Directory: filepath.Base(made.Directory)}
	for _, path := range made.Manifests {
		s.Manifests = append(s.Manifests, filepath.Base(path))
	}
	for _, r := range made.Renditions {
		s.Renditions = append(s.Renditions, v1alpha1.Rendition{
			Name: r.Name, Kind: r.Kind, Codecs: r.Codec, Width: r.Size.Width, Height: r.Size.Height, Channels: r.Channels, Language: r.Language(),
			Segments: len(r.Segments), Bytes: r.Bytes(), AverageBitrate: r.Average(), PeakBitrate: r.Peak,
		})
	}
	return s
}
