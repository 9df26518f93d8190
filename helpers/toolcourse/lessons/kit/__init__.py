"""What every lesson is made from: claims, predictions, exercises, widgets and saved progress."""
