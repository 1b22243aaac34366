package network

import (
	"encoding/json"

	"github.com/riffledb/riffle/internal/connect"
)

func encodePosition(position any) []byte {
	text, _ := json.Marshal(position) // none holds anything that can fail
	return append([]byte{positionVersion}, text...)
}

// decodePosition leaves into as it is if there is no position.
func decodePosition(position []byte, into any) error {
	if len(position) > 0 && (position[0] != positionVersion || json.Unmarshal(position[1:], into) != nil) {
		return connect.ErrPosition
	}
	return nil
}
