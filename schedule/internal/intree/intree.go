// Package intree names the CSI volumes that in-tree cloud volumes have become, through upstream's translation.
package intree

import (
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	translation "k8s.io/csi-translation-lib"
	"k8s.io/csi-translation-lib/plugins"
	"k8s.io/klog/v2"
)

// Translator is a schedule.VolumeTranslator.
type Translator struct{}

// Translate returns no driver for a volume that does not translate: the scheduler passes over that too.
func (Translator) Translate(source any) (driver, handle, plugin string) {
	var (
		library = translation.New()
		silent  klog.Logger
		name    string
		pv      *corev1.PersistentVolume
		err     error
	)
	switch s := source.(type) {
	case *storagev1.StorageClass:
		name = s.Provisioner
	case *corev1.Volume:
		if name, err = library.GetInTreePluginNameFromSpec(nil, s); err == nil {
			pv, err = library.TranslateInTreeInlineVolumeToCSI(silent, s, "")
		}
	case *corev1.PersistentVolume:
		if name, err = library.GetInTreePluginNameFromSpec(s, nil); err == nil {
			pv, err = library.TranslateInTreePVToCSI(silent, s)
		}
	}
	if err != nil {
		return "", "", ""
	}
	switch name {
	case plugins.AWSEBSInTreePluginName, plugins.GCEPDInTreePluginName, plugins.AzureDiskInTreePluginName, plugins.CinderInTreePluginName:
	case plugins.PortworxVolumePluginName:
		plugin = name
	default: // the scheduler counts no other plugin's
		return "", "", ""
	}
	if driver, _ = library.GetCSINameFromInTreeName(name); pv != nil && pv.Spec.CSI != nil {
		handle = pv.Spec.CSI.VolumeHandle
	}
	return driver, handle, plugin
}
