package resource

import (
	"time"

	"headroom/internal/text/diag"
)

// LibrarySettings ask for a library: a folder whose videos each get a job, now and as they arrive.
type LibrarySettings struct {
	Name   string `json:"name,omitempty" maxLength:"200" doc:"The default is the folder's own."`
	Source string `json:"source" minLength:"1" maxLength:"8192" doc:"The folder to watch, below a root. A relative path starts at the first root."`
	Output string `json:"output,omitempty" maxLength:"8192" doc:"The folder to mirror it into, below a root or in S3. A library that replaces needs none."`
	Recipe Recipe `json:"recipe,omitzero" doc:"Its rules: the keys of a recipe file, the text of one, or the name of a ready recipe."`
	// RecipeFile rules out Recipe.
	RecipeFile string `json:"recipeFile,omitempty" maxLength:"8192" doc:"In place of recipe, a recipe file below a root. It is read again when it changes."`
	Policy
	Priority Priority `json:"priority,omitempty" enum:"urgent,high,normal,low,idle" doc:"That of its jobs. The default is low, so that a job sent by hand goes first."`
	Schedule
	ScanSeconds   int      `json:"scanSeconds,omitempty" minimum:"0" maximum:"31536000" doc:"The time between two scans. With 0 it follows what a scan costs, from a minute for a small folder to half an hour for 100,000 files."`
	SettleSeconds *float64 `json:"settleSeconds,omitempty" minimum:"0" maximum:"604800" doc:"How long a file must have been left unchanged before it is taken. The default is 30."`
}

// Library is a watched folder, and how far its work is.
type Library struct {
	ID string `json:"id"`
	LibrarySettings
	Created time.Time     `json:"created"`
	Status  LibraryStatus `json:"status"`
}

// LibraryList has all of a server's, the oldest first.
type LibraryList struct {
	Libraries []Library `json:"libraries"`
}

// LibraryStatus is what the server knows of a library's folder.
type LibraryStatus struct {
	Available   bool         `json:"available" doc:"Its folder, its destination and its rules can be used. While they cannot, its jobs wait and its files are remembered."`
	Problem     *diag.Notice `json:"problem,omitempty" doc:"Why it is not available, and the way out."`
	Watching    bool         `json:"watching" doc:"The system tells of changes in all its folders. What other machines write to a share is still found only by scans."`
	Warning     string       `json:"warning,omitempty" doc:"Why changes are found only by scans, which subfolder cannot be read, or why it has slowed down."`
	Scanning    bool         `json:"scanning" doc:"A scan is running, or has been asked for."`
	LastScan    *Scan        `json:"lastScan,omitempty" doc:"The last one to have ended since the server started."`
	NextScan    *time.Time   `json:"nextScan,omitempty"`
	Files       FileCounts   `json:"files"`
	SourceBytes int64        `json:"sourceBytes" doc:"The size of the sources that are done, as it was before any replacement."`
	Bytes       int64        `json:"bytes" doc:"The size of their outputs."`
}

// Scan is a walk of a whole library.
type Scan struct {
	Ended   time.Time `json:"ended"`
	Seconds float64   `json:"seconds"`
	Files   int       `json:"files" doc:"The number that it saw, with sidecars."`
	Changed int       `json:"changed" doc:"The number that were new, changed or gone."`
}

// FileState is what has become of a file of a library.
type FileState string

// The states of a file. One that changes, or whose rule does, starts again.
const (
	// FileSettling is still being written, or was a moment ago.
	FileSettling FileState = "settling"
	// FileWaiting is complete, and gets a job when the library has room in the queue.
	FileWaiting FileState = "waiting"
	// FileQueued has a job that has not ended.
	FileQueued    FileState = "queued"
	FileDone      FileState = "done"
	FileSkipped   FileState = "skipped"
	FileFailed    FileState = "failed"
	FileCancelled FileState = "cancelled"
)

// FileCounts has the number of a library's files in each state. A sidecar counts only if it could not be copied.
type FileCounts struct {
	Total     int `json:"total"`
	Settling  int `json:"settling" doc:"They may not be complete yet."`
	Waiting   int `json:"waiting" doc:"They get a job when their turn comes."`
	Queued    int `json:"queued" doc:"They have a job that is queued or running."`
	Done      int `json:"done"`
	Skipped   int `json:"skipped"`
	Failed    int `json:"failed"`
	Cancelled int `json:"cancelled"`
}

// LibraryFile is a video of a library, or another entry that there is something to say about.
type LibraryFile struct {
	Path        string       `json:"path" doc:"From the library's folder, with forward slashes."`
	State       FileState    `json:"state" enum:"settling,waiting,queued,done,skipped,failed,cancelled"`
	Reason      *diag.Notice `json:"reason,omitempty" doc:"Why it waits, was skipped or has failed."`
	Size        int64        `json:"size"`
	Modified    time.Time    `json:"modified,omitzero"`
	Job         string       `json:"job,omitempty" doc:"The ID of its last job."`
	Output      string       `json:"output,omitempty" doc:"Its first output."`
	SourceBytes int64        `json:"sourceBytes,omitempty" doc:"Once it is done, its size before any replacement."`
	Bytes       int64        `json:"bytes,omitempty" doc:"The size of its outputs."`
	Due         *time.Time   `json:"due,omitempty" doc:"When it is looked at again, as when it will be old enough for a rule."`
}

// LibraryFiles is a page of them, by their paths.
type LibraryFiles struct {
	Files []LibraryFile `json:"files"`
	Next  string        `json:"next,omitempty" doc:"The cursor of the next page, if there is one."`
}

// LibraryRetry names the files to take again.
type LibraryRetry struct {
	Paths []string `json:"paths,omitempty" maxItems:"1000" doc:"As the list of files gives them. With none, it is every file that has failed or was cancelled."`
}
