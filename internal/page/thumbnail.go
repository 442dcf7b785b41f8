// Moving thumbnails, cut from videos.

package page

import (
	"cmp"

	"cate/internal/dataset"
	"cate/internal/video"
)

const (
	thumbnailSide   = 192 // pixels, at most
	thumbnailFrames = 24  // at most

	// UntimedFPS is the speed at which frames play that have no clock at all.
	UntimedFPS = 30
)

// Thumbnail cuts the stretch between two times, in seconds, out of a video, to play at its true speed.
// It takes the whole video if to is not after from. Frames with no clock of their own go by it.Info.FPS.
func Thumbnail(it dataset.Item, from, to float64) (Clip, error) {
	r, err := it.Open()
	if err != nil {
		return Clip{}, err
	}
	defer r.Close()
	info := r.Info()
	fps, first, last := info.FPS, r.FrameAt(from), r.FrameAt(to)
	if fps == 0 {
		fps = cmp.Or(it.Info.FPS, UntimedFPS)
		first, last = int(from*fps), int(to*fps)
	}
	if to <= from {
		first, last = 0, info.Frames-1
	}
	first, last = min(max(first, 0), info.Frames-1), min(max(last, 0), info.Frames-1)
	span := last - first + 1
	cuts := make([]video.Cut, min(span, thumbnailFrames))
	longest := max(info.Width, info.Height, thumbnailSide)
	clip := Clip{
		Width: max(1, info.Width*thumbnailSide/longest), Height: max(1, info.Height*thumbnailSide/longest),
		FPS: fps * float64(len(cuts)) / float64(span),
	}
	for i := range cuts {
		clip.Frames = append(clip.Frames, make([]byte, clip.Height*clip.Width*3))
		cuts[i] = video.Cut{
			Frame: first + i*span/len(cuts), Box: video.Box{W: 1, H: 1},
			Width: clip.Width, Height: clip.Height, RGB: clip.Frames[i],
		}
	}
	return clip, r.Read(cuts)
}
