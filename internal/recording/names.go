// This file links clips whose names differ only in a counter, such as monday_c01 and monday_c02.

package recording

import (
	"path"
	"regexp"
	"strings"
)

var (
	extension = regexp.MustCompile(`\.[a-z][a-z0-9]{1,3}$`)
	// counter is a number that ends a name, after a word that cutting tools use, a lone letter, or a separator.
	counter = regexp.MustCompile(
		`(?:[ _.#([-]*(?:clip|part|segment|seg|cut|chunk|scene|shot|take|trial|rep|frame|start|end|to)[ _.#=-]*` +
			`|[ _.#([-]+(?:[a-z]=?)?)(?:\d+[hm])*\d+(?:ms|sec|s)?[])]?$`)
	// tail is the words that may follow the last counter, such as a label, or what a tool did to the clip.
	tail = regexp.MustCompile(`(?:[ _.-]+\pL+)+$`)
	// generic is what cameras and scripts call any video.
	generic = regexp.MustCompile(
		`^(?:[^\pL\pN]|v|img|image|vid|video|mov|movie|mvi|dscf?|dscn|dji|pxl` +
			`|clip|sample|file|out|output|train|val|test)*$`)
)

// mostCounters are taken off a name: enough for a start and an end, each in hours, minutes, seconds and thousandths.
const mostCounters = 8

// stems gives a clip's name without its last counter, without its last two, and so on. A name that says nothing of
// its own gives way to its folder.
func stems(c Clip) (all []string) {
	class := strings.ToLower(c.Class)
	name := extension.ReplaceAllString(strings.ToLower(path.Base(c.Name)), "")
	if rest, ok := strings.CutSuffix(name, "_"+class); ok && strings.Trim(class, "0123456789") != "" {
		name = rest
	}
	if rest := tail.ReplaceAllString(name, ""); counter.MatchString(rest) {
		name = rest
	}
	for range mostCounters {
		at := counter.FindStringIndex(name)
		if at == nil {
			break
		}
		name = name[:at[0]]
		if generic.MatchString(name) || generic.MatchString(strings.Replace(name, class, "", 1)) {
			return append(all, path.Dir(c.Name)+"/")
		}
		all = append(all, name)
	}
	if strings.Trim(name, "0123456789") == "" && len(all) == 0 {
		return []string{path.Dir(c.Name) + "/"}
	}
	return all
}

// linkNames takes as few counters off each name as give it a sibling. Where some clips have found theirs, the others
// of that family stay alone: beside rec_1_1 and rec_1_2, rec_2_1 and rec_3_1 are not linked as "rec".
func linkNames(clips []Clip) (links []Link) {
	all := make([][]string, len(clips))
	for i, c := range clips {
		if c.Group == "" {
			all[i] = stems(c)
		}
	}
	taken := map[string]bool{}
	for depth := range mostCounters {
		first := map[string]int{}
		from := len(links)
		for i, s := range all {
			if depth >= len(s) || taken[s[depth]] {
				continue
			}
			if j, ok := first[s[depth]]; ok {
				links = append(links, Link{j, i, Name})
			} else {
				first[s[depth]] = i
			}
		}
		for _, l := range links[from:] {
			for _, stem := range append(all[l.A][depth:], all[l.B][depth:]...) {
				taken[stem] = true
			}
		}
	}
	return links
}
