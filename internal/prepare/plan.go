// This file decides where each prepared file goes: inside the output folder, and never over another or over a source.

package prepare

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/text/unicode/norm"

	"cate/internal/dataset"
	"cate/internal/disk"
	"cate/internal/video"
)

// plan makes one job for each distinct file of the variants. It leaves out files that the first variant's scan skipped.
func plan(variants []*dataset.Set) []job {
	planned, taken := map[string]bool{}, map[string]bool{}
	for _, p := range variants[0].Problems {
		planned[p.Path] = p.Skipped
	}
	for _, set := range variants { // no file may take the name of a folder
		for _, it := range set.Items {
			stem, _ := outputName(it.Name)
			for folder := path.Dir(stem); folder != "."; folder = path.Dir(folder) {
				taken[strings.ToLower(folder)] = true
			}
		}
	}
	var jobs []job
	for _, set := range variants {
		for _, it := range set.Items {
			if planned[it.Path] {
				continue
			}
			stem, extension := outputName(it.Name)
			if video.IsImage(it.Path) && !video.IsStill(it.Path) { // a stack or an animation
				extension = ".mp4"
			}
			output := withSuffix(stem, extension)
			for n := 2; taken[strings.ToLower(output)]; n++ { // some file systems ignore case
				output = withSuffix(stem, fmt.Sprintf("~%d%s", n, extension))
			}
			planned[it.Path] = true
			taken[strings.ToLower(output)] = true
			jobs = append(jobs, job{source: it.Path, name: it.Name, output: output, graded: it.Graded, info: it.Info})
		}
	}
	return jobs
}

// withSuffix ends a path with the suffix, and shortens its last name if that makes it too long.
func withSuffix(stem, suffix string) string {
	folder, name := path.Split(stem)
	return folder + disk.Shorten(name, disk.MaxName-len(suffix)) + suffix
}

// outputName turns an item's name into a similar one that neither leads out of the folder nor is hidden in it.
func outputName(name string) (stem, extension string) {
	name = norm.NFC.String(strings.ToValidUTF8(name, "_"))
	name = path.Clean("/" + strings.ReplaceAll(name, `\`, "/"))
	parts := strings.FieldsFunc(name, func(r rune) bool { return r == '/' })
	for i, part := range parts {
		parts[i] = strings.ReplaceAll(part, "\r", "_")
		if strings.HasPrefix(part, ".") {
			parts[i] = "_" + parts[i]
		}
		if i < len(parts)-1 { // a folder's name may have grown, or come from a file system that allows more
			parts[i] = disk.Shorten(parts[i], disk.MaxName)
		}
	}
	name = path.Join(parts...)
	switch {
	case name == "":
		return "frames", ".mp4"
	case video.IsImage(name):
		return strings.TrimSuffix(name, path.Ext(name)), path.Ext(name)
	case video.IsVideo(name):
		return strings.TrimSuffix(name, path.Ext(name)), ".mp4"
	}
	return name, ".mp4"
}

// isTranscoded tells the output of a video from the copy of a still.
func isTranscoded(output string) bool { return path.Ext(output) == ".mp4" }

// checkApart refuses an output folder that lies inside the source or holds any of it.
func checkApart(source string, jobs []job, dir string) error {
	out := realPath(dir)
	if within(out, realPath(source)) {
		return fmt.Errorf("%s is inside %s, where it would become part of the data; choose another folder", dir, source)
	}
	for _, j := range append(jobs[:len(jobs):len(jobs)], job{source: source}) {
		if within(realPath(j.source), out) {
			return fmt.Errorf("%s holds the source %s; choose another folder", dir, j.source)
		}
	}
	return nil
}

func within(path, dir string) bool {
	rel, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rel)
}

// realPath is the absolute path without links, for a file that need not exist yet.
func realPath(path string) string {
	path, _ = filepath.Abs(path) // fails only without a working directory, and then so will the writing
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path && path != "" {
		return filepath.Join(realPath(parent), filepath.Base(path))
	}
	return path
}

// isEmpty reports whether a folder is absent or holds nothing that could be overwritten.
func isEmpty(dir string) bool {
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if !strings.HasPrefix(e.Name(), ".") && e.Name() != "lost+found" {
			return false
		}
	}
	return true
}
