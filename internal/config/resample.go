// How a published network's still images are resized and cropped.

package config

import (
	"cmp"
	"strings"
)

// Resample names a filter, and whose rounding places the crop. The zero value is like Bicubic.
type Resample string

// Where a crop cannot be exactly central, transformers rounds its corner down, and timm to an even pixel.
const (
	Bicubic      Resample = "bicubic"
	Bilinear     Resample = "bilinear"
	TimmBicubic  Resample = "timm-bicubic"
	TimmBilinear Resample = "timm-bilinear"
)

const noResample = "none"

func (r Resample) String() string { return cmp.Or(string(r), noResample) }

// IsBilinear reports whether the filter is bilinear. If not, it is bicubic.
func (r Resample) IsBilinear() bool { return r == Bilinear || r == TimmBilinear }

// RoundsToEven reports whether the crop is placed as in timm.
func (r Resample) RoundsToEven() bool { return r == TimmBicubic || r == TimmBilinear }

func parseResample(text string) Resample {
	if strings.EqualFold(text, noResample) {
		return ""
	}
	return Resample(strings.ToLower(text))
}

func (r Resample) check() error {
	return oneOf(Resample(r.String()), noResample, Bicubic, Bilinear, TimmBicubic, TimmBilinear)
}
