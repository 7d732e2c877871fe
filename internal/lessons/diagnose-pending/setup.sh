kubectl apply -f trainer.yaml -f archive.yaml -f thumbnails.yaml
