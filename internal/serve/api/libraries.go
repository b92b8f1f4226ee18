package api

import (
	"cmp"
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"headroom/internal/serve/resource"
	"headroom/internal/serve/watch"
)

type libraryRoutes struct{ libraries *watch.Libraries }

type libraryPath struct {
	ID string `path:"id" maxLength:"64"`
}

func libraryOperation(method, path, id, summary, description string) huma.Operation {
	return huma.Operation{Method: method, Path: "/v1/libraries" + path, OperationID: id, Summary: summary, Description: description, Tags: []string{"libraries"}}
}

func registerLibraries(api huma.API, libraries *watch.Libraries) {
	l := libraryRoutes{libraries}
	create := libraryOperation(http.MethodPost, "", "create-library", "Watch a folder", "Its destination is made if it is missing.")
	create.DefaultStatus = http.StatusCreated
	huma.Register(api, create, l.create)
	huma.Register(api, libraryOperation(http.MethodGet, "", "list-libraries", "List libraries", ""),
		func(ctx context.Context, _ *struct{}) (*answer[resource.LibraryList], error) {
			all, err := libraries.List(ctx)
			return reply(resource.LibraryList{Libraries: all}, err)
		})
	huma.Register(api, libraryOperation(http.MethodGet, "/{id}", "get-library", "Get a library", ""),
		func(ctx context.Context, in *libraryPath) (*answer[resource.Library], error) {
			return reply(libraries.Get(ctx, in.ID))
		})
	huma.Register(api, libraryOperation(http.MethodPut, "/{id}", "update-library", "Give a library other settings",
		"A setting that is left out gets its default. Other rules, or another destination or policy, have every file judged again."), l.update)
	huma.Register(api, libraryOperation(http.MethodDelete, "/{id}", "delete-library", "Delete a library", "Its jobs are cancelled. Its files and its outputs stay."),
		func(ctx context.Context, in *libraryPath) (*struct{}, error) {
			return nil, problem(libraries.Delete(ctx, in.ID))
		})
	huma.Register(api, libraryOperation(http.MethodPost, "/{id}/scan", "scan-library", "Start a scan", "status.scanning is true until it has ended."), l.scan)
	huma.Register(api, libraryOperation(http.MethodGet, "/{id}/files", "list-library-files", "List a library's files", "They come in the order of their paths."), l.files)
	huma.Register(api, libraryOperation(http.MethodPost, "/{id}/retry", "retry-library-files", "Take files of a library again", ""), l.retry)
}

type createLibraryOutput struct {
	Location string `header:"Location" doc:"The library's address, relative to the request's."`
	Body     resource.Library
}

func (l libraryRoutes) create(ctx context.Context, in *struct{ Body resource.LibrarySettings }) (*createLibraryOutput, error) {
	made, err := l.libraries.Create(ctx, in.Body)
	if err != nil {
		return nil, problem(err)
	}
	return &createLibraryOutput{"libraries/" + made.ID, made}, nil
}

type updateLibraryInput struct {
	ID   string `path:"id" maxLength:"64"`
	Body resource.LibrarySettings
}

func (l libraryRoutes) update(ctx context.Context, in *updateLibraryInput) (*answer[resource.Library], error) {
	return reply(l.libraries.Update(ctx, in.ID, in.Body))
}

type scanLibraryInput struct {
	ID    string `path:"id" maxLength:"64"`
	Force bool   `query:"force" doc:"Take the folder and the destination as they are, though empty or no longer mounted, and judge every file again."`
}

func (l libraryRoutes) scan(ctx context.Context, in *scanLibraryInput) (*answer[resource.Library], error) {
	return reply(l.libraries.Scan(ctx, in.ID, in.Force))
}

type libraryFilesInput struct {
	ID     string               `path:"id" maxLength:"64"`
	States []resource.FileState `query:"state" enum:"settling,waiting,queued,done,skipped,failed,cancelled" doc:"One or more, with commas between."`
	Search string               `query:"search" maxLength:"1000" doc:"Words, each of which a file's path must hold."`
	Limit  int                  `query:"limit" minimum:"1" maximum:"500" default:"50"`
	Cursor string               `query:"cursor" maxLength:"16384" doc:"What the page before gave as next."`
}

func (l libraryRoutes) files(ctx context.Context, in *libraryFilesInput) (*answer[resource.LibraryFiles], error) {
	return reply(l.libraries.Files(ctx, in.ID, watch.Filter{States: in.States, Search: in.Search, Cursor: in.Cursor, Limit: in.Limit}))
}

type retryLibraryInput struct {
	ID   string `path:"id" maxLength:"64"`
	Body *resource.LibraryRetry
}

func (l libraryRoutes) retry(ctx context.Context, in *retryLibraryInput) (*answer[resource.Library], error) {
	return reply(l.libraries.Retry(ctx, in.ID, cmp.Or(in.Body, new(resource.LibraryRetry)).Paths))
}
