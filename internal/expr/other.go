package expr

import "github.com/riffledb/riffle/internal/batch"

func otherFunctions() []function {
	return []function{
		def("hash", "hash(x, ...)", "A hash from 0 to 2^63-1, the same on every run; not for secrets.",
			on("ANY... -> BIGINT", whole(func(c *call) {
				hashes := state[[]uint64](c)
				*hashes = batch.Hash(*hashes, c.args, c.n)
				for i, h := range *hashes {
					c.out.Ints[i] = int64(h >> 1)
				}
			}).withNulls())),
		def("typeof", "typeof(x)", "The name of the type of x.",
			on("ANY -> TEXT", planned(func(s *site) (*Expr, error) { return Const(s.result, s.args[0].Type.String()), nil }).withNulls())),
		def("error", "error(message)", "Ends the query with a message.",
			on("STRING -> ANY", ints(func(c *call) int64 { return c.fail("%s", c.text(0)) }).failing())),
	}
}
