package api

import (
	"bufio"
	"context"
	"errors"
	"io"
	"io/fs"
	"mime"
	"net/http"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"headroom/internal/serve/resource"
	"headroom/internal/storage/bucket"
	"headroom/internal/storage/files"
	"headroom/internal/text/diag"
)

type outputInput struct {
	ID       string `path:"id" maxLength:"64"`
	Index    int    `query:"index" minimum:"-1" default:"-1" doc:"That of one of the job's results. The default is the first that has an output."`
	Download bool   `query:"download" doc:"Have a browser save it."`
	Range    string `header:"Range" doc:"Such as bytes=0-1023."`
}

func registerOutputs(api huma.API, o Options) {
	op := jobOperation(http.MethodGet, "/{id}/output", "get-output", "Fetch a job's output", "It takes ranges, and HEAD.")
	op.Responses = fileResponses()
	op.Responses["303"] = &huma.Response{Description: "It is a manifest, and lies with its segments at the address in Location."}
	huma.Register(api, op, func(ctx context.Context, in *outputInput) (*huma.StreamResponse, error) {
		job, err := o.Queue.Get(ctx, in.ID)
		if err != nil {
			return nil, problem(err)
		}
		result, err := outputOf(job, in.Index)
		switch name := result.Output; {
		case err != nil:
			return nil, problem(err)
		case bucket.IsURL(name) && o.Objects != nil:
			if err := o.Bounds.CheckURL("output", name); err != nil {
				return nil, problem(err)
			}
			return serveObject(ctx, o.Objects, resource.UnescapePath(name))
		case !filepath.IsAbs(name):
			return nil, problem(diag.Errorf(diag.NotFound, "the output is at %s, which this server does not read; fetch it from there", name))
		case slices.Contains([]string{".m3u8", ".mpd"}, strings.ToLower(filepath.Ext(name))):
			return &huma.StreamResponse{Body: func(ctx huma.Context) {
				ctx.SetHeader("Location", (&url.URL{Path: "../../content/" + strings.TrimPrefix(filepath.ToSlash(name), "/")}).EscapedPath())
				ctx.SetStatus(http.StatusSeeOther)
			}}, nil
		}
		response, err := serveFile(o.Bounds, result.Output, in.Download)
		if err != nil && diag.Of(err).Code == diag.NotFound {
			err = gone(result.Output)
		}
		return response, err
	})
}

func gone(output string) error {
	return problem(diag.Errorf(diag.NotFound, "the output %s has been moved or deleted since; submit the job again to make it anew", output))
}

// outputOf never gives a result that has failed: a file of that name is someone else's.
func outputOf(job resource.Job, index int) (resource.Result, error) {
	written := func(r resource.Result) bool {
		return r.Output != "" && r.Error == nil && (r.Skipped == nil || r.Skipped.Code == diag.Finished)
	}
	at := index
	if index < 0 {
		at = max(slices.IndexFunc(job.Results, written), 0)
	}
	switch {
	case !job.State.Ended():
		return resource.Result{}, diag.Errorf(diag.Conflict, "job %s is %s; ask for its output once it has succeeded", job.ID, job.State)
	case at >= len(job.Results) && index > 0:
		return resource.Result{}, diag.Errorf(diag.NotFound, "`index` %d is past the job's %d results, which count from 0", index, len(job.Results))
	case at >= len(job.Results) || !written(job.Results[at]):
		return resource.Result{}, diag.Errorf(diag.NotFound, "job %s has made no such output; its error or its results say why", job.ID)
	}
	return job.Results[at], nil
}

// serveObject answers with an object in S3, by the server's own keys.
func serveObject(ctx context.Context, objects *files.System, name string) (*huma.StreamResponse, error) {
	file, err := objects.Locate(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, gone(name)
	} else if err != nil {
		return nil, problem(diag.Wrap(diag.StorageUnavailable, err))
	}
	return &huma.StreamResponse{Body: func(ctx huma.Context) {
		r, w := humago.Unwrap(ctx)
		w.Header().Set("Content-Type", "application/octet-stream")
		if kind, known := mediaTypes[strings.ToLower(path.Ext(name))]; known {
			w.Header().Set("Content-Type", kind)
		}
		w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": resource.EscapePath(path.Base(name))}))
		w.Header().Set("X-Accel-Buffering", "no")
		_ = objects.Read(r.Context(), file, func(content io.ReaderAt, size int64) { // an object is opened without a request
			section := io.NewSectionReader(content, 0, size)
			http.ServeContent(w, r, "", file.Modified, readAhead{bufio.NewReaderSize(section, 1<<20), section})
		})
	}}, nil
}

// readAhead is for an object, each read of which is a request.
type readAhead struct {
	*bufio.Reader
	object *io.SectionReader
}

// Seek is not for io.SeekCurrent, which http.ServeContent does not use.
func (r readAhead) Seek(offset int64, whence int) (int64, error) {
	r.Reset(r.object)
	return r.object.Seek(offset, whence)
}
