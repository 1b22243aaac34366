package sql

import "reflect"

// Rewrite returns a copy of a tree in which every node behind a pointer has been
// replaced by what change gives for it. change sees a copy of the node whose parts
// have been rewritten already, and may alter that copy and return it. What it
// returns must fit the node's place.
func Rewrite[T Node](tree T, change func(Node) Node) T {
	rewrite(reflect.ValueOf(&tree).Elem(), change)
	return tree
}

// rewrite makes v, which is settable, share nothing with the tree that it came from.
func rewrite(v reflect.Value, change func(Node) Node) {
	switch v.Kind() {
	case reflect.Interface, reflect.Pointer:
		if v.IsNil() {
			return
		}
		old := reflect.Indirect(v.Elem())
		clone := reflect.New(old.Type())
		clone.Elem().Set(old)
		rewrite(clone.Elem(), change)
		if n, ok := reflect.TypeAssert[Node](clone); ok {
			clone = reflect.ValueOf(change(n))
		}
		v.Set(clone)
	case reflect.Slice:
		if v.Len() > 0 {
			v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		}
		for i := range v.Len() {
			rewrite(v.Index(i), change)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			rewrite(v.Field(i), change)
		}
	}
}

// Visit calls visit on a copy of each node of type T in a tree, parts before wholes.
func Visit[T Node](tree Node, visit func(T)) {
	Rewrite(tree, func(n Node) Node {
		if found, ok := n.(T); ok {
			visit(found)
		}
		return n
	})
}

// Params returns the highest number of a parameter in a tree, or 0.
func Params(tree Node) (n int) {
	Visit(tree, func(p *Param) { n = max(n, p.Index) })
	return n
}
