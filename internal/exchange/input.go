// How a publisher prepares an image, whichever library's files say so.

package exchange

import (
	"fmt"

	"cate/internal/config"
)

// input is how a publisher prepares an image.
type input struct {
	size      int
	centre    float64 // the share of the resized image that the crop keeps
	squash    bool    // the image is resized to a square, whatever its shape
	resample  config.Resample
	mean, std []float64
}

func (in input) apply(s *config.Settings) error {
	s.Size, s.Centre, s.Resample, s.Aspect = in.size, in.centre, in.resample, config.AspectPixels
	s.Mean, s.Std = in.mean, in.std
	if in.squash {
		s.Aspect = config.AspectFrame
	}
	if err := s.Check(); err != nil {
		return fmt.Errorf("by its preprocessing, %w", err)
	}
	return nil
}

// leastShare is the least of an image's side that a crop may keep. Publishers keep about nine tenths.
const leastShare = 0.1

// cropOf describes a central crop of an image that was resized first.
func cropOf(size, resized int, squash bool) (input, error) {
	centre := float64(size) / float64(resized)
	switch {
	case size > resized:
		const format = "a crop of %d from an image resized to %d needs padding, which is not supported"
		return input{}, fmt.Errorf(format, size, resized)
	case centre < leastShare:
		const format = "a crop of %d from an image resized to %d keeps less than %v of its side"
		return input{}, fmt.Errorf(format, size, resized, leastShare)
	}
	return input{size: size, centre: centre, squash: squash}, nil
}

// sideBeforeCrop gives the side that an image is resized to, for a crop of this size to keep a share of it.
func sideBeforeCrop(size int, share float64) (int, error) {
	if share < leastShare || share > 1 {
		return 0, fmt.Errorf("crop_pct is %v, and only %v to 1 is supported", share, leastShare)
	}
	return int(float64(size) / share), nil
}
