// This file decides, from their landmarks, which clips share frames.

package recording

import (
	"cmp"
	"context"
	"maps"
	"slices"
)

// Distances between landmarks. Separate takes of a rehearsed action under a fixed camera seldom come within the first
// once, or the second twice in step. The third allows for motion that is little more than the codec's noise.
const (
	certainMotion = 0.2
	likelyMotion  = 0.3
	faintMotion   = 0.6
)

// overlaps are the clips that share frames.
type overlaps struct {
	sure  []Link
	faint []Link // from each clip to the one in which its opening is best matched
}

// A moment is a landmark in its clip.
type moment struct {
	clip  int
	class string
	*Landmark
}

// A match is one moment in two clips, of which one starts earlier in the recording, or with the other.
type match struct {
	early, late moment
	distance    float64
}

func (m match) link() Link {
	return Link{min(m.early.clip, m.late.clip), max(m.early.clip, m.late.clip), Overlap}
}

func align(ctx context.Context, moments []moment) (overlaps, error) {
	matches, err := matchMoments(ctx, moments)
	type alignment struct{ early, late, offset int }
	firstFrame, sure, opening := map[alignment]int{}, map[Link]bool{}, map[int]match{}
	for _, m := range matches {
		best, ok := opening[m.late.clip]
		if m.late.opens() && (!ok || m.distance < best.distance) {
			opening[m.late.clip] = m
		}
		if m.distance > likelyMotion {
			continue
		}
		key := alignment{m.early.clip, m.late.clip, m.early.Frame - m.late.Frame}
		frame, again := firstFrame[key]
		if m.distance <= certainMotion || again && frame != m.late.Frame {
			sure[m.link()] = true
		}
		firstFrame[key] = m.late.Frame
	}
	faint := map[Link]bool{}
	for _, m := range opening {
		faint[m.link()] = true
	}
	order := func(x, y Link) int { return cmp.Or(x.A-y.A, x.B-y.B) }
	return overlaps{slices.SortedFunc(maps.Keys(sure), order), slices.SortedFunc(maps.Keys(faint), order)}, err
}

// matchMoments gives each moment's nearest in another clip, as far as its neighbourhoods tell. It also gives the
// nearest in the moment's own class, since a chain that leads there through other clips may be broken.
func matchMoments(ctx context.Context, moments []moment) ([]match, error) {
	points := make([]string, len(moments))
	for i, m := range moments {
		points[i] = m.Motion
	}
	return neighbourhoods(ctx, points, func(near []int) (matches []match) {
		for _, i := range near {
			best := nearestMoment(moments[i], moments, near, "")
			if best.early.Landmark == nil {
				continue
			}
			matches = append(matches, best)
			if class := best.late.class; class == "" || class == best.early.class || best.distance > likelyMotion {
				continue
			}
			if own := nearestMoment(moments[i], moments, near, best.late.class); own.distance < likelyMotion {
				matches = append(matches, own)
			}
		}
		return matches
	})
}

// nearestMoment searches some of the moments: those of a class, if one is named. The match may have no early moment.
func nearestMoment(late moment, moments []moment, some []int, class string) match {
	best := match{late: late, distance: likelyMotion}
	if late.opens() {
		best.distance = faintMotion
	}
	for _, i := range some {
		other := moments[i]
		if other.Frame < late.Frame || other.clip == late.clip || class != "" && other.class != class {
			continue
		}
		if d := other.distance(late.Landmark, best.distance); d < best.distance {
			best.early, best.distance = other, d
		}
	}
	return best
}
