// Package inventory lists all that a video file holds, so that a source is given up only where all of it is known to be kept.
//
// Inventory is taken at three levels: the streams and tags that ffprobe reports, the container's own boxes or elements, and the units of
// the video's bitstream. Each level has a list of what is harmless to leave behind, because it only describes the old encoding.
// All else is an Item, whether or not it is understood, and an item that the output lacks is a loss. docs/reference/losses.md has the lists.
package inventory

import (
	"slices"
	"time"

	"headroom/internal/video/loss"
	"headroom/internal/video/media"
)

// Inventory is what a file holds.
type Inventory struct {
	// Format is ffmpeg's name for the demuxer, and Video the number of the stream that is transcoded.
	Format string
	Video  int
	// Streams are by number.
	Streams  []Stream
	Tags     []Tag
	Chapters int
	Items    []Item
	// Captioned says that frames have a place for captions, even if that holds only padding so far.
	Captioned bool
	// Recorded is when a camcorder took the first frame, by its own account, or zero.
	Recorded time.Time

	// rotated says that ffmpeg knows of a rotation of the video.
	rotated bool
}

// Stream is one as ffprobe reports it.
type Stream struct {
	media.Track
	// ID is an MP4's own for the track, or its PID in MPEG-TS.
	ID          int64
	PixelFormat media.PixelFormat
	// Uncopyable says that mp4.Carry cannot take the track whole.
	Uncopyable bool
}

// Tag is a name and its text, in a stream or in loss.WholeFile.
type Tag struct {
	Stream      int
	Name, Value string
	// Raw says that it was read from the container, where ffprobe may have reported it too.
	Raw bool
}

// Route is the way by which an item can reach the output.
type Route int

const (
	// Nowhere is for an item that no output will have.
	Nowhere Route = iota
	// Frames is for one that an encoder or the join may pass on with the frames.
	Frames
	// Joined is for one that the join may put in the header.
	Joined
	// Boxes is for one that mp4.Carry takes along.
	Boxes
)

// Item is something that a file holds beside its frames, samples and tags.
type Item struct {
	Kind   loss.Kind
	Stream int
	// Name words it for users, after "the". One thing that shows at several levels has one name.
	Name string
	// Form tells the level, and the content where that must be the same.
	Form  string
	Route Route
	// Count is how much there is of one that runs through a stream, such as the characters of captions.
	Count int
	// Tag is the name by which ffprobe may report it. It is kept in any output that has that tag.
	Tag string
}

// The names of the items that show at several levels.
const (
	dolbyVision = "Dolby Vision metadata"
	hdr10Plus   = "HDR10+ metadata"
	hdrVivid    = "HDR Vivid metadata"
	captions    = "closed captions"
	secondView  = "second view or layer"
	alpha       = "transparency"
	spherical   = "360° projection metadata"
	stereo      = "3D layout metadata"
	crop        = "crop metadata"
	iccProfile  = "ICC profile"
	hiddenVideo = "footage that its edit list hides"
	hiddenAudio = "part that is hidden by the edit list"
)

// The forms of an item in the frames, of the side data that ffprobe reports, and of Dolby Vision's configuration record.
const inFrames, sideData, dolbyRecord = "bitstream", "side data ", "record"

// maxItems bounds what a file of nonsense can cost.
const maxItems = 2000

func (s *Inventory) add(item Item) {
	if at := slices.IndexFunc(s.Items, item.same); at >= 0 {
		s.Items[at].Count += item.Count
	} else if len(s.Items) < maxItems {
		s.Items = append(s.Items, item)
	}
}

func (i Item) same(other Item) bool {
	return i.Stream == other.Stream && i.Name == other.Name && i.Form == other.Form
}

// has adds an item that no output will have.
func (s *Inventory) has(kind loss.Kind, stream int, name string) {
	s.add(Item{Kind: kind, Stream: stream, Name: name})
}

// Takes reports whether any item goes by a route.
func (s *Inventory) Takes(route Route) bool {
	return slices.ContainsFunc(s.Items, func(item Item) bool { return item.Route == route })
}

// HasHDR10Plus reports whether any frame has that.
func (s *Inventory) HasHDR10Plus() bool {
	return slices.ContainsFunc(s.Items, func(item Item) bool { return item.Name == hdr10Plus && item.Route == Frames })
}

func (s *Inventory) video() Stream { return s.Streams[s.Video] }
