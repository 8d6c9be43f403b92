package hmp

import (
	"log/slog"

	"filippo.io/age"

	"github.com/meshbridge/meshbridge/hmp/internal/keys"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/internal/custody"
)

func init() {
	custody.OpenKeys, custody.RestoreKeys, custody.VouchedKey = openKeys, restoreKeys, vouchedKey
	custody.RecoveryCode, custody.ReleaseShare, custody.RecoverKeys = recoveryCode, keys.Release, recoverKeys
}

func openKeys(text []byte, identities ...age.Identity) (custody.Keys, error) {
	return keys.OpenKit(text, identities...)
}

func restoreKeys(at custody.Place, kit custody.Keys) (custody.Restored, error) {
	place, err := keyPlace(at)
	if err != nil {
		return custody.Restored{}, err
	}
	return place.Restore(kit.(*keys.Kit), func() (string, error) {
		return ledger.Owner(place.Dir, ledger.Options{Kinds: kinds(), FS: place.FS, Logger: slog.New(slog.DiscardHandler)})
	})
}

func recoveryCode(at custody.Place) (string, error) {
	place, err := keyPlace(at)
	if err != nil {
		return "", err
	}
	return place.RecoveryCode()
}

func recoverKeys(at custody.Place, shares map[string][]byte) (custody.Keys, error) {
	place, err := keyPlace(at)
	if err != nil {
		return nil, err
	}
	return place.Recover(shares)
}

func keyPlace(at custody.Place) (keys.Place, error) {
	_, files, err := Options{Home: at.Home, Name: at.Name, Secret: Secret{Passphrase: at.Passphrase, KeyFile: at.KeyFile}, FS: at.FS}.unlock()
	return keys.Place{FS: files.FS, Home: files.Home, Dir: files.Dir}, err
}
