// The preprocessor_config.json of the transformers library. A key that is absent has its processor's default.

package exchange

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"path/filepath"
	"regexp"
	"slices"

	"cate/internal/config"
	"cate/internal/hub"
)

// extent is a size in any of its forms: a number, [height, width], or an object.
type extent struct {
	Height   int `json:"height"`
	Width    int `json:"width"`
	Shortest int `json:"shortest_edge"`
	Longest  int `json:"longest_edge"`

	bare bool // it was one number, which some processors take for the shortest edge
}

func square(side int) extent { return extent{Height: side, Width: side, bare: true} }

// UnmarshalJSON replaces e whole, unless the value is null.
func (e *extent) UnmarshalJSON(text []byte) error {
	type object extent
	var side int
	var pair [2]int
	var o object
	switch {
	case string(text) == "null":
	case json.Unmarshal(text, &side) == nil:
		*e = square(side)
	case json.Unmarshal(text, &pair) == nil:
		*e = extent{Height: pair[0], Width: pair[1]}
	case json.Unmarshal(text, &o) == nil:
		*e = extent(o)
	default:
		return fmt.Errorf("%.40s is not a size in pixels", text)
	}
	return nil
}

func (e extent) checkSquare(key string) error {
	if e.Height != e.Width || e.Height < 1 {
		return fmt.Errorf("%s is %d×%d, and only a square of 1 or more is supported", key, e.Height, e.Width)
	}
	return nil
}

// perChannel is three numbers, or one for all channels.
type perChannel []float64

// UnmarshalJSON replaces c whole, unless the value is null.
func (c *perChannel) UnmarshalJSON(text []byte) error {
	var one float64
	var three []float64
	switch {
	case string(text) == "null":
	case json.Unmarshal(text, &one) == nil:
		*c = perChannel{one, one, one}
	case json.Unmarshal(text, &three) == nil && len(three) == 3:
		*c = three
	default:
		return fmt.Errorf("%.40s is not a number for each of three channels", text)
	}
	return nil
}

type processor struct {
	Resize    bool       `json:"do_resize"`
	Size      extent     `json:"size"`
	Crop      bool       `json:"do_center_crop"`
	CropSize  extent     `json:"crop_size"`
	CropShare float64    `json:"crop_pct"`
	Filter    int        `json:"resample"`
	Rescale   bool       `json:"do_rescale"`
	Factor    float64    `json:"rescale_factor"`
	Normalise bool       `json:"do_normalize"`
	Mean      perChannel `json:"image_mean"`
	Std       perChannel `json:"image_std"`
}

// The numbers of PIL's filters.
const pilBilinear, pilBicubic = 2, 3

var pilFilters = map[int]config.Resample{pilBilinear: config.Bilinear, pilBicubic: config.Bicubic}

var half = perChannel{0.5, 0.5, 0.5}

// processors have the defaults in which the kinds differ.
var processors = map[string]processor{
	"ViT":      {Size: square(224), Filter: pilBilinear, Mean: half, Std: half},
	"ConvNext": {Size: square(384), CropShare: 0.875, Filter: pilBicubic, Mean: half, Std: half},
	"VideoMAE": {Size: square(224), Crop: true, CropSize: square(224), Filter: pilBilinear, Mean: half, Std: half},
	"Bit": {
		Size: square(224), Crop: true, CropSize: square(224), Filter: pilBicubic,
		Mean: perChannel{0.48145466, 0.4578275, 0.40821073}, Std: perChannel{0.26862954, 0.26130258, 0.27577711},
	},
}

var processorSuffix = regexp.MustCompile(`(FeatureExtractor|ImageProcessor(Fast|Pil)?)$`)

func readProcessor(dir, usualKind string) (input, error) {
	const name = hub.PreprocessingFile
	path := filepath.Join(dir, name)
	text, err := readDescription(path)
	if errors.Is(err, fs.ErrNotExist) {
		const advice = "save the model's image processor there too"
		return input{}, fmt.Errorf("%s has no %s, which says what input the network expects: %s", dir, name, advice)
	}
	if err != nil {
		return input{}, err
	}
	in, err := parseProcessor(text, usualKind)
	if err != nil {
		return in, fmt.Errorf("%s: %w", path, err)
	}
	return in, nil
}

func parseProcessor(text []byte, usualKind string) (input, error) {
	var names struct {
		New string `json:"image_processor_type"`
		Old string `json:"feature_extractor_type"`
	}
	if err := json.Unmarshal(text, &names); err != nil {
		return input{}, err
	}
	name := cmp.Or(names.New, names.Old, usualKind)
	kind := processorSuffix.ReplaceAllString(name, "")
	p, known := processors[kind]
	if !known {
		kinds := slices.Sorted(maps.Keys(processors))
		return input{}, fmt.Errorf("the image processor %q is not supported: those of %q are", name, kinds)
	}
	p.Resize, p.Rescale, p.Factor, p.Normalise = true, true, 1.0/255, true
	if err := json.Unmarshal(text, &p); err != nil {
		return input{}, err
	}
	if p.Size.bare && kind != "ViT" {
		p.Size = extent{Shortest: p.Size.Height}
	}
	if kind == "ConvNext" {
		p.spellOutShare()
	}
	if pilFilters[p.Filter] == "" {
		return input{}, fmt.Errorf("resample is %d, and only 2 (bilinear) and 3 (bicubic) are supported", p.Filter)
	}
	in, err := p.view()
	in.resample = pilFilters[p.Filter]
	in.mean, in.std = p.normalisation()
	return in, err
}

// spellOutShare restates what ConvNext's processor does as a resize and a crop. From 384 pixels on, it only squashes.
func (p *processor) spellOutShare() {
	switch side := p.Size.Shortest; {
	case side >= 384:
		p.Size = square(side)
	case side > 0:
		p.Size.Shortest, p.Crop, p.CropSize = int(float64(side)/p.CropShare), true, square(side)
	}
}

func (p processor) view() (input, error) {
	resized, squash := p.Size.Shortest, p.Size.Shortest == 0
	err := cmp.Or(only("do_resize", p.Resize, true), only("size's longest_edge", p.Size.Longest, 0))
	if squash {
		resized, err = p.Size.Height, cmp.Or(err, p.Size.checkSquare("size"))
	} else {
		err = cmp.Or(err, only("with a shortest_edge, do_center_crop", p.Crop, true))
	}
	size := resized
	if p.Crop {
		size, err = p.CropSize.Height, cmp.Or(err, p.CropSize.checkSquare("crop_size"))
	}
	if err != nil {
		return input{}, err
	}
	return cropOf(size, resized, squash)
}

// cropOf describes a central crop of an image that was resized first.
func cropOf(size, resized int, squash bool) (input, error) {
	if size > resized {
		return input{}, fmt.Errorf("a crop of %d from an image resized to %d needs padding, which is not supported",
			size, resized)
	}
	return input{size: size, centre: float64(size) / float64(resized), squash: squash}, nil
}

// normalisation gives the mean and deviation for pixels in [0, 1], whatever the processor scales them to.
func (p processor) normalisation() (mean, std []float64) {
	white := 255.0
	if p.Rescale {
		white *= p.Factor
	}
	if math.Abs(white-1) < 1e-6 { // 1/255 is written with more or fewer digits
		white = 1
	}
	if !p.Normalise {
		p.Mean, p.Std = perChannel{0, 0, 0}, perChannel{1, 1, 1}
	}
	for c := range 3 {
		mean, std = append(mean, p.Mean[c]/white), append(std, p.Std[c]/white)
	}
	return mean, std
}
