package join

import (
	"errors"
	"fmt"
	"os"

	"headroom/internal/video/framedata"
	"headroom/internal/video/matroska"
	"headroom/internal/video/mp4"
	"headroom/internal/video/plan"
)

// declareDolbyVision writes the record without which no player looks for the RPUs in the frames. Chunks have no place for it.
func (j *Joiner) declareDolbyVision(p *plan.Plan) error {
	if !p.Carried().DolbyVision {
		return nil
	}
	const name = "dvvC"
	_, peak := p.FrameRates()
	record := framedata.DolbyRecord(p.Job.Encoder.Codec, p.Source.Video.HDR.Dolby.Base, p.FrameSize(), peak.Float())
	if j.Container.ISO() {
		return mp4.Edit(j.Dir.Paths.Draft, func(m *mp4.Movie) error {
			for _, entry := range m.Moov.Find("trak").Entries() {
				entry.Ensure(name).Data = record
			}
			return nil
		})
	}
	draft, err := os.OpenFile(j.Dir.Paths.Draft, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	if err := errors.Join(matroska.AddMapping(draft, name, record), draft.Close()); err != nil {
		return fmt.Errorf("declaring Dolby Vision: %w; write .mp4", err)
	}
	return nil
}
