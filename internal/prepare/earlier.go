// This file finds the earlier output of a source that has since been moved or renamed, as labelling does. Keeping its
// bytes lets a model that saw them know them, even if they came from another version of cate or of FFmpeg.

package prepare

import (
	"maps"
	"os"
	"path/filepath"
	"slices"

	"cate/internal/video"
)

// stamp is what moving a file keeps.
type stamp struct{ size, modified int64 }

// leftovers are the earlier outputs that no job of this run writes.
type leftovers struct {
	byOrigin map[leftover]string // to their paths
	sources  map[stamp]int       // how many of this run's sources have each stamp
}

// leftover describes an output's source. Its origin is 0 if the output records none.
type leftover struct {
	stamp
	origin uint64
}

func findLeftovers(dir string, earlier map[string]entry, jobs []job) leftovers {
	l := leftovers{byOrigin: map[leftover]string{}, sources: map[stamp]int{}}
	unplanned := maps.Clone(earlier)
	for _, j := range jobs {
		delete(unplanned, j.output)
	}
	if len(unplanned) == 0 {
		return l
	}
	for _, j := range jobs {
		if stat, err := os.Stat(j.source); err == nil {
			l.sources[stamp{stat.Size(), stat.ModTime().UnixNano()}]++
		}
	}
	made := map[stamp]int{}
	for _, e := range earlier {
		made[e.stamp()]++
	}
	for _, output := range slices.Sorted(maps.Keys(unplanned)) {
		from, path := earlier[output].stamp(), filepath.Join(dir, output)
		if l.sources[from] == 0 || !isTranscoded(output) {
			continue
		}
		info, err := video.Probe(path)
		if err == nil && info.Damage == "" && (info.Origin != 0 || made[from] == 1) {
			l.byOrigin[leftover{from, info.Origin}] = path
		}
	}
	return l
}

// of returns the path of the earlier output of a source, or nothing. An output that records no origin is known by the
// stamp alone, and so only if no other source has or had that stamp.
func (l leftovers) of(from stamp, origin uint64) string {
	path := l.byOrigin[leftover{from, origin}]
	if path == "" && l.sources[from] == 1 {
		return l.byOrigin[leftover{from, 0}]
	}
	return path
}
