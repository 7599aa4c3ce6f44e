document.body.append("sonde");
