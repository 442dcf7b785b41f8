// This file gives a picture the range of its whole video, where the file's type and tags do not settle that.
//
// The range is measured when the first such picture is wanted, on frames that depend on the video alone. A frame
// therefore has the same bytes however it is reached.

package video

// grade is what has been measured of a video.
type grade struct {
	levels levels // of its wide pictures; zero if it has none
	peak   peak   // of its HDR pictures
}

func (*grade) bytes() int { return 512 } // with its entry in the cache

// grades holds those of about 60,000 videos.
var grades = fileCache[*grade]{budget: 32 << 20}

// usualPeak is about 1,000 cd/m².
const usualPeak peak = 9

// FixPeak has HDR mapped by one curve for all videos. That saves measuring, and two cuts of a recording then agree.
func (r *Reader) FixPeak() { r.fixedPeak = true }

// IsGraded reports whether the video is HDR or has wide values, by its first picture.
func (r *Reader) IsGraded() bool {
	p, err := r.source.picture([]int{0})
	return err == nil && (p.isWide() || p.isHDR())
}

// graded is the source's picture, graded.
func (r *Reader) graded(wanted []int) (picture, error) {
	p, err := r.source.picture(wanted)
	if _, graded := r.source.(*kept); err != nil || graded || !p.isWide() && !p.isHDR() {
		return p, err
	}
	if r.fixedPeak && p.isHDR() {
		p.hdr.peak = usualPeak
		return p, nil
	}
	if r.grade == nil {
		g, err := grades.recall(r.path, r.status, func() (*grade, error) { return r.measure() })
		if err != nil {
			return picture{}, err
		}
		r.grade = g
		return r.graded(wanted) // measuring has moved the source on
	}
	if p.isHDR() {
		p.hdr.peak = r.grade.peak
		return p, nil
	}
	return r.grade.levels.narrow(p, &r.narrowed)
}

func (r *Reader) measure() (*grade, error) {
	var (
		g       grade
		nominal levels
		values  = emptyExtent()
		thumb   scaler
	)
	defer thumb.close()
	wanted, err := r.samples()
	if err != nil {
		return nil, err
	}
	for i := range wanted {
		p, err := r.source.picture(wanted[i:])
		switch {
		case err != nil:
			return nil, err
		case p.isWide():
			nominal = p.nominal()
			values.add(p)
		case p.isHDR():
			brightest, err := peakOf(p, &thumb)
			if err != nil {
				return nil, err
			}
			g.peak = max(g.peak, brightest)
		}
	}
	g.levels = values.levels(nominal)
	return &g, nil
}

// samples returns the frames to measure, evenly spaced from the first to the last. Large HDR frames are slow to
// decode, so of those it takes a few key frames, if there are any after the first.
func (r *Reader) samples() ([]int, error) {
	const pixels, fewest, fewestKeys, framesEach, mostKeys = 4 << 20, 8, 4, 300, 16
	first, err := r.source.picture([]int{0})
	if err != nil {
		return nil, err
	}
	frames, affordable := r.info.Frames, pixels/(first.width*first.height)
	if m, isMovie := r.source.(*movie); isMovie && first.isHDR() && affordable < fewest {
		keys := spread(min(max(fewestKeys, frames/framesEach), mostKeys), frames)
		for i, frame := range keys {
			keys[i] = max(0, int(m.packets[m.keys[m.keyFor(frame)]].frame))
		}
		if keys[len(keys)-1] > 0 {
			return keys, nil
		}
	}
	return spread(max(fewest, affordable), frames), nil
}

// spread returns up to count of the numbers below n, evenly spaced from the first to the last.
func spread(count, n int) []int {
	numbers := make([]int, min(count, n))
	for i := range numbers {
		numbers[i] = i * (n - 1) / max(1, len(numbers)-1)
	}
	return numbers
}
