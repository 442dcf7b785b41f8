// This file sorts a folder's files into videos, images and others: by name where that is enough, and else by content.

package dataset

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"cate/internal/video"
)

var (
	// companions can pass for videos, but are a copy or a part of another file: cameras' previews and raw
	// photographs, subtitles, unfinished downloads and backups.
	companions = strings.Fields(".lrv .lrf .thm .cr2 .sub .part .partial .crdownload .download .tmp .bak")
	// records are the extensions that labels and measurements have, of which there may be one for every frame.
	records = strings.Fields(".txt .json .xml .csv .tsv .yaml .yml .npy .npz .pkl .pt .mat .flo .srt .vtt")
)

func extension(name string) string { return strings.ToLower(path.Ext(name)) }

// sortFiles divides the sorted names of the files in dir.
func sortFiles(dir string, files []string) (videos, images, others []string) {
	alike := map[string][]string{}
	for _, name := range files {
		if !video.IsVideo(name) && !slices.Contains(companions, extension(name)) && !strings.HasSuffix(name, "~") {
			alike[extension(name)] = append(alike[extension(name)], name)
		}
	}
	found := map[string]bool{}
	holdsVideo := func(name string) bool { return video.HoldsVideo(filepath.Join(dir, name)) }
	for _, names := range alike {
		if endsSpeakFor(names) && !holdsVideo(names[0]) && !holdsVideo(names[len(names)-1]) {
			continue
		}
		for _, name := range names {
			found[name] = holdsVideo(name)
		}
	}
	for _, name := range files {
		switch {
		case video.IsVideo(name) || found[name]:
			videos = append(videos, name)
		case video.IsImage(name):
			images = append(images, name)
		default:
			others = append(others, name)
		}
	}
	return videos, images, others
}

// endsSpeakFor reports whether files with one extension are so many and so alike that, if the first and the last
// are not videos, the rest need not be opened.
func endsSpeakFor(names []string) bool {
	const few, crowd = 8, 256
	if len(names) <= few || !video.IsImage(names[0]) && !slices.Contains(records, extension(names[0])) {
		return false
	}
	_, _, isSeries := numbering(names)
	return isSeries || len(names) > crowd
}

// areThumbnails reports whether some images only illustrate the videos that they are found with. They do not if they
// far outnumber videos that lack a video's name, as the photographs of a collection outnumber its animations.
func areThumbnails(images int, videos []string) bool {
	const eachVideo = 4
	return slices.ContainsFunc(videos, video.IsVideo) || images <= eachVideo*len(videos)
}
