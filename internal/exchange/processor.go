// The preprocessor_config.json of the transformers library. A key that is absent has its processor's default.

package exchange

import (
	"cmp"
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

type processor struct {
	Resize    bool       `json:"do_resize"`
	Size      extent     `json:"size"`
	Crop      bool       `json:"do_center_crop"`
	CropSize  extent     `json:"crop_size"`
	CropShare float64    `json:"crop_pct"`
	Pad       bool       `json:"do_pad"`
	PadSize   extent     `json:"pad_size"`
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
	if err := decode(text, &names); err != nil {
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
	if err := decode(text, &p); err != nil {
		return input{}, err
	}
	if p.Size.bare && kind != "ViT" {
		p.Size = extent{Shortest: p.Size.Height}
	}
	if kind == "ConvNext" {
		if err := p.spellOutShare(); err != nil {
			return input{}, err
		}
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
func (p *processor) spellOutShare() (err error) {
	switch side := p.Size.Shortest; {
	case side >= 384:
		p.Size = square(side)
	case side > 0:
		if !p.Crop {
			p.Crop, p.CropSize = true, square(side)
		}
		if p.CropSize.Height > side { // any do_center_crop comes after the crop to side
			return fmt.Errorf("a crop_size of %d needs padding, which is not supported", p.CropSize.Height)
		}
		p.Size.Shortest, err = sideBeforeCrop(side, p.CropShare)
	}
	return err
}

func (p processor) view() (input, error) {
	resized, squash := p.Size.Shortest, p.Size.Shortest == 0
	err := cmp.Or(only("do_resize", p.Resize, true), only("size's longest_edge", p.Size.Longest, 0),
		only("with a pad_size, do_pad", p.Pad && p.PadSize != extent{}, false))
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
