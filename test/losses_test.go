package test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"headroom/internal/video/mp4"
	"headroom/test/testenv"
)

// specimen is a file in the making, in a directory of its own.
type specimen struct {
	*testing.T
	path string
}

func (s specimen) beside(name, text string) string {
	path := filepath.Join(s.TempDir(), name)
	succeed(s.T, os.WriteFile(path, []byte(text), 0o644))
	return path
}

// ffmpeg writes the file from two seconds of video (input 0) and of a tone (input 1).
func (s specimen) ffmpeg(args string) {
	run(s.T, "ffmpeg", slices.Concat(strings.Fields("-v error -y -f lavfi -i testsrc2=s=96x64:r=10:d=2 -f lavfi -i sine=d=2:r=48000"),
		strings.Fields(args), []string{s.path})...)
}

const usual = " -pix_fmt yuv420p -c:v libx264 -preset ultrafast -g 5 -c:a aac"

func mkvtoolnix(t *testing.T, program string, args ...string) {
	if _, err := exec.LookPath(program); err != nil {
		testenv.Missing(t, program)
	}
	run(t, program, args...)
}

func (s specimen) mkvmerge(args ...string) {
	plain := specimen{s.T, filepath.Join(s.TempDir(), "plain.mkv")}
	plain.ffmpeg(usual)
	mkvtoolnix(s.T, "mkvmerge", slices.Concat([]string{"-q", "-o", s.path}, args, []string{plain.path})...)
}

func (s specimen) edit(change func(moov *mp4.Box)) {
	succeed(s.T, mp4.Edit(s.path, func(m *mp4.Movie) error { change(m.Moov); return nil }))
}

func (s specimen) rewrite(change func([]byte) []byte) {
	succeed(s.T, os.WriteFile(s.path, change(read(s.T, s.path)), 0o644))
}

func (s specimen) trailer(data []byte) {
	s.rewrite(func(old []byte) []byte { return append(old, data...) })
}

func box(name, data string, children ...*mp4.Box) *mp4.Box {
	return &mp4.Box{Name: name, Data: []byte(data), Children: children}
}

func adopt(parent *mp4.Box, children ...*mp4.Box) {
	parent.Children = append(parent.Children, children...)
}

// withTrack gives an MP4 a third track of a format that ffmpeg cannot write, whose samples are at 0.3 and 1.2 s.
func (s specimen) withTrack(handler, format, args string) {
	cues := s.beside("samples.srt", "1\n00:00:00,300 --> 00:00:01,200\nfirst reading\n\n2\n00:00:01,200 --> 00:00:01,800\nsecond reading\n")
	s.ffmpeg("-i " + cues + " -map 0 -map 1 -map 2 -c:s mov_text " + args + usual)
	s.edit(func(moov *mp4.Box) {
		trak := moov.All("trak")[2]
		copy(trak.Find("mdia", "hdlr").Data[8:], handler)
		entry := trak.Entries()[0]
		entry.Name, entry.Data = format, entry.Data[:8]
		adopt(trak, box("tref", "", box("cdsc", "\x00\x00\x00\x01")))
	})
}

// withSEI puts a message before each frame of H.264, from a frame on.
func (s specimen) withSEI(from int, kind byte, payload func(frame int) string) {
	bare := specimen{s.T, filepath.Join(s.TempDir(), "bare.h264")}
	bare.ffmpeg("-an -threads 1" + usual)
	frame := -1
	bare.rewrite(func(old []byte) []byte {
		return regexp.MustCompile("\x00\x00\x01[\x41\x65]").ReplaceAllFunc(old, func(slice []byte) []byte {
			if frame++; frame < from {
				return slice
			}
			text := payload(frame)
			return slices.Concat([]byte{0, 0, 1, 6, kind, byte(len(text))}, []byte(text), []byte{0x80}, slice)
		})
	})
	run(s.T, "ffmpeg", "-v", "error", "-y", "-fflags", "+genpts", "-r", "10", "-i", bare.path, "-c", "copy", s.path)
}

func captionPair(pair string) func(int) string {
	return func(int) string { return "\xb5\x00\x31GA94\x03\x41\xff\xfc" + pair + "\xff" }
}

func avchd(packs string) func(int) string {
	const uuid, date = "\x17\xee\x8c\x60\xf8\x4d\x11\xd9\x8c\xd6\x08\x00\x20\x0c\x9a\x66", "\x18\x04\x20\x11\x07\x19\x23\x14\x05\x09"
	return func(int) string { return uuid + "MDPM" + string(rune(2+len(packs)/5)) + date + packs }
}

func chaptersXML(editions ...string) string {
	return `<?xml version="1.0"?>` + "\n<Chapters><EditionEntry>" + strings.Join(editions, "</EditionEntry><EditionEntry>") + "</EditionEntry></Chapters>"
}

func chapterXML(second int, inside string) string {
	return fmt.Sprintf("<ChapterAtom><ChapterTimeStart>00:00:0%d</ChapterTimeStart><ChapterTimeEnd>00:00:0%d</ChapterTimeEnd>"+
		"<ChapterDisplay><ChapterString>Part</ChapterString></ChapterDisplay>%s</ChapterAtom>", second, second+1, inside)
}

const replacing = "--replace --min-saving=-100000 --preset ultrafast --workers 1 -q "

func encodeSpecimen(s specimen, flags string) (int, string) {
	succeed(s.T, os.Chtimes(s.path, time.Time{}, time.Unix(1700000000, 0))) // a file that was just written is waited for
	return attempt(s.T, slices.Concat([]string{"encode", s.path}, strings.Fields(flags))...)
}

func TestWhatIsNotKeptStopsAReplacement(t *testing.T) {
	t.Parallel()
	accepted := map[string]bool{} // one replacement for each kind is enough
	for _, c := range []struct {
		name, flags, kind, words string
		make                     func(specimen)
	}{
		{"unknown box.mp4", "", "unknown", `box "gps "`, func(s specimen) {
			s.ffmpeg(usual)
			s.edit(func(moov *mp4.Box) { adopt(moov, box("gps ", "offsets")) })
		}},
		{"unknown box of the audio.mov", "", "unknown", `box "xtra" of stream 1`, func(s specimen) {
			s.ffmpeg(usual)
			s.edit(func(moov *mp4.Box) { adopt(moov.All("trak")[1].Entries()[0], box("xtra", "?")) })
		}},
		{"trailer.mp4", "", "unknown", "trailer of 14 bytes", func(s specimen) {
			s.ffmpeg(usual)
			s.trailer([]byte("gyroscope data"))
		}},
		{"trimmed.mp4", "", "video", "edit list hides", func(s specimen) {
			s.ffmpeg("-an" + usual)
			s.edit(func(moov *mp4.Box) { copy(moov.Find("trak", "edts", "elst").Data[8:], "\x00\x00\x01\xf4") })
		}},
		{"cut twice.mov", "", "video", "edit list hides", func(s specimen) {
			s.ffmpeg("-an" + usual)
			s.edit(func(moov *mp4.Box) { // 0.3 s from the start, and 0.3 s from 1.5 s
				const length, rate = "\x00\x00\x01\x2c", "\x00\x01\x00\x00"
				moov.Find("trak", "edts", "elst").Data = []byte("\x00\x00\x00\x00\x00\x00\x00\x02" +
					length + "\x00\x00\x00\x00" + rate + length + "\x00\x00\x3c\x00" + rate)
			})
		}},
		{"two in one.mp4", "", "unknown", "index does not name", func(s specimen) {
			s.ffmpeg(usual)
			s.trailer(read(s.T, s.path))
		}},
		{"cut off.mp4", "", "unknown", "index does not name", func(s specimen) {
			s.ffmpeg(usual)
			s.trailer(box("mdat", strings.Repeat("frames", 10000)).Bytes())
		}},
		{"odd header.mp4", "", "unknown", `box "moov"`, func(s specimen) {
			s.ffmpeg(usual)
			s.trailer([]byte("\x00\x00\x00\x00free"))
			s.rewrite(func(old []byte) []byte {
				size := old[bytes.LastIndex(old, []byte("moov"))-4:]
				binary.BigEndian.PutUint32(size, binary.BigEndian.Uint32(size)+8)
				return old
			})
		}},
		{"two titles.mp4", "--container mkv", "metadata", `tag "©nam"`, func(s specimen) {
			s.ffmpeg("-metadata title=Hello" + usual)
			s.edit(func(moov *mp4.Box) { adopt(moov.Find("udta"), box("\xa9nam", "\x00\x07\x15\xc7Bonjour")) })
		}},
		{"edited alpha.webm", "--preset 8", "alpha", "transparency", func(s specimen) {
			s.ffmpeg("-an -pix_fmt yuva420p -c:v libvpx-vp9 -deadline realtime -cpu-used 8")
			mkvtoolnix(s.T, "mkvpropedit", s.path, "--edit", "track:v1", "--set", "name="+strings.Repeat("long", 30))
		}},
		{"cantonese.mkv", "", "metadata", `"yue"`, func(s specimen) { s.mkvmerge("--language", "1:yue") }},
		{"chapters out of order.mkv", "", "chapters", "1 of its 2 chapters", func(s specimen) {
			s.mkvmerge("--chapters", s.beside("c.xml", chaptersXML(chapterXML(1, "")+chapterXML(1, ""))))
		}},
		{"dashcam.ts", "", "data", "PID 0x300", func(s specimen) {
			s.ffmpeg(usual)
			s.trailer(bytes.Repeat([]byte("\x47\x43\x00\x10"+strings.Repeat("$GPRMC,1", 23)), 2))
		}},
		{"dashcam.mp4", "", "data", "GPS log", func(s specimen) {
			s.ffmpeg(usual)
			s.trailer(box("free", "GPS 48.85 2.29").Bytes())
		}},
		{"mesh.mkv", "", "projection", "360° projection", func(s specimen) { s.mkvmerge("--projection-type", "0:3") }},
		{"telemetry.mp4", "--container mkv", "data", "stream 2", func(s specimen) { s.withTrack("meta", "gpmd", "") }},
		{"camera box.mp4", "--container mkv", "metadata", `box "CAME" is left out; .mp4 and .mov keep it`, func(s specimen) {
			s.ffmpeg(usual)
			s.edit(func(moov *mp4.Box) { adopt(moov.Ensure("udta"), box("CAME", "serial")) })
		}},
		{"cropped sphere.mp4", "--vf crop=64:64", "projection", "360° projection", func(s specimen) {
			s.ffmpeg(usual)
			s.edit(func(moov *mp4.Box) { adopt(moov.Find("trak").Entries()[0], sphere()) })
		}},
		{"spatial.mov", "--height 64", "video,projection", "second view", func(s specimen) {
			succeed(s.T, os.WriteFile(s.path, read(s.T, testenv.Shared(s.T, "cases/files/water_180_mvhevc_5frames.mov")), 0o644))
		}},
		{"alpha.webm", "--preset 8", "alpha", "transparency", func(s specimen) {
			s.ffmpeg("-an -pix_fmt yuva420p -c:v libvpx-vp9 -deadline realtime -cpu-used 8")
		}},
		{"late captions.mp4", "--codec av1 --preset 12", "captions", "closed captions", func(s specimen) { s.withSEI(18, 4, captionPair("HI")) }},
		{"late captions.ts", "--codec av1 --preset 12", "captions", "closed captions", func(s specimen) { s.withSEI(18, 4, captionPair("HI")) }},
		{"user data.mkv", "", "unknown", "user data 30313233", func(s specimen) {
			s.withSEI(0, 5, func(frame int) string { return fmt.Sprint("0123456789abcdef", "sensor ", frame) })
		}},
		{"position.m2ts", "", "data", "GPS track", func(s specimen) { s.withSEI(0, 5, avchd("\xb2\x01\x30\x01\x01")) }},
		{"editions.mkv", "", "chapters", "second edition", func(s specimen) {
			s.mkvmerge("--chapters", s.beside("c.xml", chaptersXML(chapterXML(0, ""), chapterXML(1, ""))))
		}},
		{"nested chapters.mkv", "", "chapters", "second level", func(s specimen) {
			s.mkvmerge("--chapters", s.beside("c.xml", chaptersXML(chapterXML(0, chapterXML(0, "")))))
		}},
		{"ordered chapters.mkv", "", "chapters", "order of its chapters", func(s specimen) {
			s.mkvmerge("--chapters", s.beside("c.xml", chaptersXML("<EditionFlagOrdered>1</EditionFlagOrdered>"+chapterXML(0, ""))))
		}},
		{"crop.mkv", "", "projection", "crop metadata", func(s specimen) { s.mkvmerge("--cropping", "0:0,8,0,8") }},
		{"side by side.mkv", "", "projection", "3D layout", func(s specimen) { s.mkvmerge("--stereo-mode", "0:side_by_side_left_first") }},
		{"region.mkv", "", "metadata", `"pt-BR" of stream 1`, func(s specimen) { s.mkvmerge("--language", "1:pt-BR") }},
		{"cast.mkv", "", "metadata", `tag "ACTOR"`, func(s specimen) {
			actor := func(name string) string { return "<Simple><Name>ACTOR</Name><String>" + name + "</String></Simple>" }
			s.mkvmerge("--global-tags", s.beside("t.xml", "<Tags><Tag>"+actor("The first")+actor("The second")+"</Tag></Tags>"))
		}},
		{"unknown element.mkv", "", "unknown", "element 0x7777", func(s specimen) {
			s.ffmpeg("-write_crc32 0" + usual)
			s.rewrite(func(old []byte) []byte {
				return bytes.Replace(old, []byte("\x57\x41\x8dLavf"), []byte("\x77\x77\x8dLavf"), 1)
			})
		}},
		{"chunk.avi", "", "unknown", `AVI chunk "exif"`, func(s specimen) {
			s.ffmpeg("-an -c:v mjpeg -pix_fmt yuvj420p")
			s.rewrite(func(old []byte) []byte { return bytes.Replace(old, []byte("JUNK"), []byte("exif"), 1) })
		}},
	} {
		tried := accepted[c.kind]
		accepted[c.kind] = true
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			s := specimen{t, filepath.Join(t.TempDir(), c.name)}
			c.make(s)
			original := read(t, s.path)
			status, said := encodeSpecimen(s, replacing+"--accept-losses=damage "+c.flags)
			if advice := "pass --accept-losses=" + c.kind + ",damage"; status == 0 || !strings.Contains(said, c.words) ||
				!strings.Contains(said, strings.Replace(advice, "unknown,damage", "damage,unknown", 1)) {
				t.Errorf("exit %d, want a refusal that names %q and the kinds %s:\n%s", status, c.words, c.kind, said)
			}
			if !bytes.Equal(read(t, s.path), original) {
				t.Fatal("the original is gone")
			}
			if tried {
				return
			}
			status, said = encodeSpecimen(s, replacing+"--accept-losses="+c.kind+" "+c.flags)
			if now, _ := os.ReadFile(s.path); status != 0 || strings.Count(said, c.words) != 1 || bytes.Equal(now, original) {
				t.Errorf("exit %d, want it replaced, with one warning of %q:\n%s", status, c.words, said)
			}
		})
	}
}

func TestAnOrdinaryEncodeWarnsOfTheSameLosses(t *testing.T) {
	t.Parallel()
	s := specimen{t, filepath.Join(t.TempDir(), "in.mp4")}
	s.withSEI(18, 4, captionPair("HI"))
	s.trailer([]byte("gyroscope data"))
	for output, want := range map[string][]string{"out.mkv": {"closed captions", "trailer"}, "site/master.m3u8": {"closed captions"}} {
		_, made := encode(t, s.path, output, "--codec av1 --preset 12")
		if notes := made.Outputs[0].Notes; !slices.EqualFunc(slices.Sorted(slices.Values(notes)), want, strings.Contains) {
			t.Errorf("%s: the notes are %q, want one for each of %q", output, notes, want)
		}
	}
}

func sphere() *mp4.Box {
	zeros := func(n int) string { return strings.Repeat("\x00", n) }
	return box("sv3d", "", box("svhd", zeros(5)), box("proj", "", box("prhd", zeros(16)), box("equi", zeros(20))))
}

// samplesOf lists the times and checksums of the samples that withTrack made, by their sizes.
func samplesOf(t *testing.T, path string) []string {
	packets := run(t, "ffprobe", "-v", "error", "-show_data_hash", "crc32", "-show_entries", "packet=pts_time,size,data_hash", "-of", "csv", path)
	return regexp.MustCompile(`packet,(0\.300000,15|1\.200000,16),\S+`).FindAllString(packets, -1)
}

func TestOrdinaryFilesAreReplacedWithAllTheyHold(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, flags string
		make        func(specimen)
		// holds are bytes that the output must have, or after "tag " a line of ffprobe's.
		holds []string
	}{
		{"iphone.mov", "--codec hevc", func(s specimen) {
			s.withTrack("meta", "mebx", "-metadata creation_time=2024-05-06T07:08:09Z")
			s.edit(func(moov *mp4.Box) {
				key, value := box("mdta", "com.apple.quicktime.live-photo.id"), box("data", "\x00\x00\x00\x00\x00\x00\x00\x00\xde\xad\xbe\xef")
				adopt(moov, box("meta", "", box("hdlr", "\x00\x00\x00\x00\x00\x00\x00\x00mdta"+strings.Repeat("\x00", 14)),
					box("keys", "\x00\x00\x00\x00\x00\x00\x00\x01", key), box("ilst", "", box("\x00\x00\x00\x01", "", value))))
				adopt(moov.Find("trak").Entries()[0], box("amve", "\x00\x2f\xe9\xa0\x3d\x13\x40\x42"))
			})
		}, []string{"live-photo.id", "\xde\xad\xbe\xef", "amve", "cdsc\x00\x00\x00\x01", "tag creation_time=2024-05-06T07:08:09"}},
		{"android.mp4", "--codec hevc", func(s specimen) {
			s.ffmpeg(usual)
			s.edit(func(moov *mp4.Box) {
				adopt(moov.Ensure("udta"), box("\xa9xyz", "\x00\x12\x15\xc7+48.8577+002.2950/"), box("smta", "mode"))
			})
			s.trailer(box("sefd", "motion photo").Bytes())
		}, []string{"smtamode", "sefdmotion photo", "tag location=+48.8577+002.2950/"}},
		{"action camera.mp4", "--codec av1 --preset 12", func(s specimen) {
			s.withTrack("meta", "gpmd", "-timecode 01:02:03:4 -movflags +faststart")
			s.edit(func(moov *mp4.Box) { adopt(moov.Ensure("udta"), box("GPMF", strings.Repeat("settings", 5000))) })
		}, []string{"GPMFsettings", "tag timecode=01:02:03:4"}},
		{"sphere.mp4", "--height 32", func(s specimen) {
			s.ffmpeg(usual)
			s.edit(func(moov *mp4.Box) { adopt(moov.Find("trak").Entries()[0], sphere()) })
			s.trailer(box("uuid", "\xbe\x7a\xcf\xcb\x97\xa9\x42\xe8\x9c\x71\x99\x94\x91\xe3\xaf\xac<x:xmpmeta/>").Bytes())
		}, []string{"<x:xmpmeta/>", "tag projection=equirectangular"}},
		{"caption track.mov", "", func(s specimen) { s.withTrack("clcp", "c608", "") }, []string{"second reading"}},
		{"captions.mp4", "", func(s specimen) { s.withSEI(0, 4, captionPair("HI")) }, []string{"\xfcHI"}},
		{"no captions.mp4", "--codec hevc", func(s specimen) { s.withSEI(0, 4, captionPair("\x80\x80")) }, nil},
		{"camcorder.mts", "--codec hevc", func(s specimen) { s.withSEI(0, 5, avchd("")) }, []string{"tag creation_time=2011-07-23T12:05:09"}},
		{"camcorder.dv", "", func(s specimen) {
			s.ffmpeg("-t 0.2 -target pal-dv -metadata creation_time=2003-04-05T06:07:08Z")
		}, []string{"tag creation_time=2003-04-05T06:07:08"}},
		{"unset clock.mp4", "", func(s specimen) {
			s.ffmpeg(usual)
			s.edit(func(moov *mp4.Box) { copy(moov.Find("mvhd").Data[4:], "\x7c\x25\xb0\x80") }) // 1970
		}, nil},
		{"broadcast.ts", "", func(s specimen) { s.ffmpeg("-metadata:s:a language=eng -disposition:a clean_effects" + usual) }, nil},
		{"camera.mxf", "", func(s specimen) { s.ffmpeg("-r 25 -c:v mpeg2video -c:a pcm_s16le") }, nil},
		{"camera.wmv", "", func(s specimen) { s.ffmpeg("-an -metadata title=Holiday") }, []string{"tag title=Holiday"}},
		{"dvd.vob", "--codec hevc", func(s specimen) { s.ffmpeg("-r 25 -c:v mpeg2video -c:a ac3 -f dvd") }, nil},
		{"blu-ray.mkv", "--codec hevc", func(s specimen) {
			s.mkvmerge("--title", "The film", "--chapters", s.beside("c.xml", chaptersXML(chapterXML(0, "")+chapterXML(1, ""))),
				"--attachment-mime-type", "font/ttf", "--attach-file", s.beside("face.ttf", "glyphs"),
				"--language", "1:fra", "--track-name", "1:Commentary", "--commentary-flag", "1:yes")
		}, []string{"glyphs", "tag title=Commentary", "tag comment=1"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			s := specimen{t, filepath.Join(t.TempDir(), c.name)}
			c.make(s)
			original, samples := read(t, s.path), []string(nil)
			// ffprobe rewrites the samples of captions.
			hasData := bytes.Contains(original, []byte("first reading")) && !bytes.Contains(original, []byte("c608"))
			if hasData {
				samples = samplesOf(t, s.path)
			}
			if status, said := encodeSpecimen(s, replacing+c.flags); status != 0 || strings.Contains(said, "left out") {
				t.Fatalf("exit %d:\n%s", status, said)
			}
			left, _ := filepath.Glob(filepath.Join(filepath.Dir(s.path), "*"))
			if len(left) != 1 || bytes.Equal(read(t, left[0]), original) {
				t.Fatalf("it was not replaced; there is %q", left)
			}
			report := strings.ToLower(run(t, "ffprobe", "-v", "error", "-show_format", "-show_streams", left[0]))
			for _, want := range c.holds {
				if line, isTag := strings.CutPrefix(want, "tag "); isTag && !strings.Contains(report, strings.ToLower(line)) ||
					!isTag && !bytes.Contains(read(t, left[0]), []byte(want)) {
					t.Errorf("the output lacks %q", want)
				}
			}
			if hasData && (len(samples) != 2 || !slices.Equal(samplesOf(t, left[0]), samples)) {
				t.Errorf("its samples are %q, want %q", samplesOf(t, left[0]), samples)
			}
		})
	}
}
