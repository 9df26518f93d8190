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

// A kernel hears no button until its cells have run, so one that changes back end interrupts them first.
document.body.onclick = event => {
  const notebook = event.target.closest(".tc-interrupts")?.closest(".jp-Notebook");
  const prompts = [...(notebook?.querySelectorAll(".jp-InputPrompt") ?? [])];
  if (prompts.some(prompt => prompt.textContent.includes("*"))) {
    const square = notebook.parentElement.querySelector('[data-command="notebook:interrupt-kernel"]');
    square?.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter", bubbles: true }));
  }
};
