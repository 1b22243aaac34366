package mine

// Small blocks are indexed together once they hold this many rows.
const bundleRows = 2048

// bundles spares a window of many small panes from indexing them all at each
// search. Each bundle is an index of a run of a bag's flat blocks. It is made as
// the last of them is merged in, and dropped as the first is subtracted, so only
// the two ends of the window are ever without one.
//
// Blocks are numbered as they come, and keep their numbers as older ones leave.
type bundles struct {
	list      []bundle
	oldest    int // the number of the bag's first block
	looseFrom int // where the run that is not yet a bundle starts
	looseRows int
}

// A bundle indexes the blocks numbered from up to to.
type bundle struct {
	index    *block
	from, to int
}

// bundle takes note of the block just added to a bag.
func (s *Store) bundle(b *bag) {
	if b.bundles == nil {
		if len(b.blocks) == 1 {
			return // most bags never hold a second
		}
		b.bundles = &bundles{looseFrom: len(b.blocks) - 1}
		s.held += bundlesBytes
	}
	bs, last := b.bundles, b.blocks[len(b.blocks)-1]
	if bs.looseRows += last.rows; last.flat != nil && bs.looseRows < bundleRows {
		return
	}
	end := bs.oldest + len(b.blocks)
	if last.flat != nil {
		flat := s.spare[:0]
		for _, block := range b.blocks[bs.looseFrom-bs.oldest:] {
			flat = append(flat, block.flat...)
		}
		bs.list, s.spare = append(bs.list, bundle{s.newBlock(flat, bs.looseRows), bs.looseFrom, end}), flat[:0]
	}
	bs.looseFrom, bs.looseRows = end, 0
}

// unbundleOldest takes note that a bag's first block, gone, has left it.
func (s *Store) unbundleOldest(b *bag, gone *block) {
	bs := b.bundles
	if bs == nil {
		return
	}
	if len(bs.list) > 0 && bs.list[0].from == bs.oldest {
		s.held -= bs.list[0].index.bytes()
		bs.list[0], bs.list = bundle{}, bs.list[1:]
	}
	if bs.looseFrom == bs.oldest {
		bs.looseFrom++
		bs.looseRows -= gone.rows
	}
	bs.oldest++
}

// unbundle drops a bag's bundles, as any other change to its blocks must.
func (s *Store) unbundle(b *bag) {
	if b.bundles == nil {
		return
	}
	for _, bundle := range b.bundles.list {
		s.held -= bundle.index.bytes()
	}
	s.held -= bundlesBytes
	b.bundles = nil
}

// eachBlock calls visit with the bag's blocks, each bundle in place of its own.
func (b *bag) eachBlock(visit func(*block)) {
	var rest []bundle
	if b.bundles != nil {
		rest = b.bundles.list
	}
	for i := 0; i < len(b.blocks); i++ {
		if len(rest) == 0 || rest[0].from != b.bundles.oldest+i {
			visit(b.blocks[i])
			continue
		}
		visit(rest[0].index)
		i, rest = i+rest[0].to-rest[0].from-1, rest[1:]
	}
}
