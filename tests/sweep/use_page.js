// Picks every option of every control on a sweep's page, and counts the plots that stay blank.
'use strict';

let blankPlots = 0;
for (const select of Array.from(document.querySelectorAll('select'))) {
  for (const option of Array.from(select.options).reverse()) {
    select.dispatchEvent(new Event('focus'));
    select.value = option.value;
    select.dispatchEvent(new Event('change'));
    const canvases = Array.from(document.querySelectorAll('canvas'));
    const isBlank = canvases.length === 0 || canvases.some((canvas) => {
      const pen = canvas.getContext('2d');
      return !pen || !pen.getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean);
    });
    blankPlots += Number(isBlank);
  }
}
document.body.dataset.blankPlots = String(blankPlots);
