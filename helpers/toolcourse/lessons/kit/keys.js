// JupyterLab takes a key pressed in an output for a command on the notebook, so D, D deletes the cell.
// It listens on the document. Keys pressed in the course's outputs stop short of it, but for these three.
document.body.onkeydown = event => {
  const save = (event.ctrlKey || event.metaKey) && event.key === "s";
  const runCell = event.shiftKey && event.key === "Enter" && event.target.tagName !== "TEXTAREA";
  if (event.target.closest(".tc-lab, .tc") && !(save || runCell || event.key === "Escape")) {
    event.stopPropagation();
  }
  // ipywidgets leaves radio buttons unnamed, so the arrow keys would wander from one question to the next.
  const group = event.target.closest(".tc-lab .widget-radio-box");
  if (group && !event.target.name) {
    const name = `tc-${Math.random()}`;
    group.querySelectorAll("input").forEach(input => (input.name = name));
  }
};
