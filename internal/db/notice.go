package db

import "strings"

// warn logs a notice of the flow's views, which have no user to tell.
func (f *flow) warn(text string) {
	const most = 5
	var names []string
	for _, v := range f.views[:min(len(f.views), most)] {
		names = append(names, v.name())
	}
	if len(f.views) > most {
		names = append(names, "...")
	}
	f.db.Log.Warn(text, "view", strings.Join(names, ", "))
}
