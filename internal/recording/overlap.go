// This file finds clips that share frames. That takes decoding them all, so a sample is searched first. The rest are
// decoded only if overlaps are common in the sample, and other evidence has missed one of them.

package recording

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"

	"cate/internal/work"
)

const (
	longestClip = 3000 // frames; a longer video is not searched

	// The sample has between these numbers of clips: as many as have samplePixels in all their frames.
	leastSample, mostSample = 3, 16
	samplePixels            = 1e9
	// suspects is how many other clips are compared with each of the sample.
	suspects = 3
	// thumbNoise is the most by which two encodings of a frame differ, as a root mean square, of 255.
	thumbNoise = 3
)

// search is one call of findOverlaps.
type search struct {
	clips []Clip
	guard sync.Mutex
	known map[uint64]Landmarks
}

// findOverlaps takes a function that tells whether a link would be news.
func findOverlaps(ctx context.Context, clips []Clip, apart func(Link) bool, o Options) (overlaps, error) {
	s := &search{clips: clips, known: o.Known}
	if s.known == nil {
		s.known = map[uint64]Landmarks{}
	}
	var all []int
	for i, c := range clips {
		if c.Look != "" && c.Info.Frames > 2*motionSpan && c.Info.Frames <= longestClip {
			all = append(all, i)
		}
	}
	// An order by contents is a random one, which stays much the same as the set grows.
	slices.SortStableFunc(all, func(a, b int) int { return cmp.Compare(clips[a].Identity, clips[b].Identity) })
	all = slices.CompactFunc(all, func(a, b int) bool { return clips[a].Identity == clips[b].Identity })
	if len(all) < 2 {
		return overlaps{}, nil
	}
	links, common, err := s.screen(ctx, all)
	switch {
	case err != nil || !slices.ContainsFunc(links, apart):
		return overlaps{}, err
	case !common:
		return overlaps{sure: links}, nil
	}
	return s.compare(ctx, all, o.Progress)
}

// screen searches a sample for other clips' looks, and reports whether overlaps are common.
func (s *search) screen(ctx context.Context, all []int) (links []Link, common bool, err error) {
	size, pixels := 0, 0.0
	for ; size < min(len(all), mostSample) && (size < leastSample || pixels < samplePixels); size++ {
		info := s.clips[all[size]].Info
		pixels += float64(info.Frames) * float64(info.Width*info.Height)
	}
	sample := all[:size]
	suspected := make([][]int, size)
	err = work.Each(ctx, size, nil, func(i int) error {
		suspected[i] = s.mayStartWithin(s.decode(sample[i]), sample[i], all)
		return nil
	})
	if err != nil {
		return nil, false, err
	}
	chosen := slices.Concat(append(suspected, sample)...)
	slices.Sort(chosen)
	found, err := s.compare(ctx, slices.Compact(chosen), nil)
	links = found.sure
	overlapping := 0
	for _, i := range sample {
		if slices.ContainsFunc(links, func(l Link) bool { return l.A == i || l.B == i }) {
			overlapping++
		}
	}
	return links, overlapping > size/mostSample, err // one of a full sample is a stray
}

// mayStartWithin returns the other clips whose looks come nearest to one of a clip's pictures.
func (s *search) mayStartWithin(pictures [][]byte, clip int, all []int) (nearest []int) {
	thumbs := make([]string, len(pictures))
	for t, rgb := range pictures {
		thumbs[t] = string(toBytes(brightness(rgb, thumbSide), 1, 0))
	}
	thumbs = slices.Compact(thumbs)
	var distances []int
	limit := thumbNoise * thumbNoise * thumbSide * thumbSide
	for _, other := range all {
		look, least := s.clips[other].Look.thumb(), math.MaxInt
		for _, thumb := range thumbs {
			least = min(least, squaredDistance(look, thumb, min(limit, least)))
		}
		if least >= limit || other == clip {
			continue
		}
		place, _ := slices.BinarySearch(distances, least)
		nearest, distances = slices.Insert(nearest, place, other), slices.Insert(distances, place, least)
		if len(nearest) > suspects {
			limit = distances[suspects]
			nearest, distances = nearest[:suspects], distances[:suspects]
		}
	}
	return nearest
}

// decode returns a clip's pictures, and notes its landmarks. A clip that cannot be read has neither: whoever uses it
// next reports that.
func (s *search) decode(clip int) [][]byte {
	r, err := s.clips[clip].Open()
	if err != nil {
		return nil
	}
	defer r.Close()
	pictures, err := readSmall(r, 0, min(r.Info().Frames, longestClip))
	if err != nil {
		return nil
	}
	marks := landmarksOf(pictures)
	s.guard.Lock()
	defer s.guard.Unlock()
	s.known[s.clips[clip].Identity] = marks
	return pictures
}

// compare decodes those of the clips that are new, and links all that share frames.
func (s *search) compare(ctx context.Context, clips []int, progress func(done, total int)) (overlaps, error) {
	unknown := slices.DeleteFunc(slices.Clone(clips), func(i int) bool {
		_, ok := s.known[s.clips[i].Identity]
		return ok
	})
	err := work.Each(ctx, len(unknown), progress, func(i int) error {
		s.decode(unknown[i])
		return nil
	})
	if err != nil {
		return overlaps{}, err
	}
	var moments []moment
	for _, clip := range clips {
		marks := s.known[s.clips[clip].Identity]
		for i := range marks {
			moments = append(moments, moment{clip, s.clips[clip].Class, &marks[i]})
		}
	}
	return align(ctx, moments)
}
